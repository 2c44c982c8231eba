"""late_ctrl_z.py PID: holds a process for a second, so that Ctrl-Z finds its timers due.

SIGSTOP wouldn't do, because SIGCONT discards a pending SIGTSTP.
"""

import ctypes
import os
import signal
import sys
import time

PTRACE_SEIZE = 0x4206
PTRACE_INTERRUPT = 0x4207

pid = int(sys.argv[1])
libc = ctypes.CDLL(None)
assert libc.ptrace(PTRACE_SEIZE, pid, None, None) == 0
assert libc.ptrace(PTRACE_INTERRUPT, pid, None, None) == 0
time.sleep(1.1)
os.kill(pid, signal.SIGTSTP)
# Our exit lets it go on.
