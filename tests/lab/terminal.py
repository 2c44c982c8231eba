"""terminal.py PROMPT=ANSWER... -- COMMAND...: runs COMMAND on a terminal, and answers each prompt as it appears."""

import os
import pty
import sys


def main(arguments: list[str]) -> int:
    end = arguments.index("--")
    answers = dict(pair.split("=", 1) for pair in arguments[:end])
    child, terminal = pty.fork()
    if child == 0:
        os.execvp(arguments[end + 1], arguments[end + 1:])
    line = ""
    while True:
        try:
            text = os.read(terminal, 4096).decode(errors="replace").replace("\r", "")
        except OSError:
            return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        print(text, end="", flush=True)
        line = (line + text).rpartition("\n")[2]
        if line.endswith(("[y/N] ", "password: ")):
            answer = next((answer for prompt, answer in answers.items() if prompt in line), "")
            os.write(terminal, f"{answer}\n".encode())
            line = ""


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
