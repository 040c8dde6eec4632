"""Workloads with known shares of CPU time, for every Python that timem reads.

shares.py HOW SECONDS [LOOPS]: `heavy` takes 75% and `light` 25%, in calls of about LOOPS steps.
"""
import sys
import time
import zlib


def heavy(loops):
    total = 0
    for step in range(loops):
        total += step * step
    return total


def light(loops):
    total = 0
    for step in range(loops):
        total += step * step
    return total


def work(seconds, usual):
    end, noise = time.thread_time() + seconds, 0
    while time.thread_time() < end:
        # Rounds of one length can keep in step with the samples, which then miss a part of each.
        noise = zlib.crc32(b"seed", noise)
        loops = usual // 2 + noise % usual
        for _ in range(1 + 2000 // usual):
            heavy(loops)
            heavy(loops)
            heavy(loops)
            light(loops)


def in_thread(*arguments):
    work(*arguments)


def squeeze(seconds, _):
    data = bytes(range(256)) * 4000
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        zlib.compress(data)


def größe_𠀀(seconds, loops, depth=900):
    return größe_𠀀(seconds, loops, depth - 1) if depth else work(seconds, loops)


def main(how, seconds, loops="5000"):
    arguments = float(seconds), int(loops)
    if how == "threads":
        import threading
        workers = [threading.Thread(target=target, args=arguments)
                   for target in (in_thread, squeeze)]
    elif how in ("fork", "spawn"):
        import multiprocessing
        workers = [multiprocessing.get_context(how).Process(target=work, args=arguments)
                   for _ in range(2)]
    elif how == "callback":
        import ctypes
        compare = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: work(*arguments) or 0)
        ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, compare)
        return
    else:
        {"plain": work, "deep": größe_𠀀}[how](*arguments)
        return
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
