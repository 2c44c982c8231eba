#pragma once

// Hardware that moves 400 GB/s can't be played in real time. So where this library is preloaded, a process's
// monotonic clock stops at the first call of this, and from then on only such calls advance it. Its figures
// then depend on the described machine alone, and not on the load of the real one.
void elapse(double seconds);
