"""Runs Python code in one of the ways that it can be run: ways.py WAY SECONDS"""
import asyncio
import multiprocessing
import os
import sys
import threading
import time
import zlib


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


class Archive:
    def __init__(self, seconds):
        self.pack(seconds)

    def pack(self, seconds):
        data = os.urandom(1 << 16).hex().encode()
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            zlib.compress(data, 9)


def threads(seconds):
    workers = [threading.Thread(target=work, args=[seconds / 2]) for work in [Archive, spin]]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def workers(seconds):
    for method in ["fork", "spawn"]:
        worker = multiprocessing.get_context(method).Process(target=spin, args=[seconds / 2])
        worker.start()
        worker.join()


def produce(seconds):
    for _ in range(10):
        yield spin(seconds / 10)


def relay(seconds):
    yield from produce(seconds)


async def fetch(seconds):
    await asyncio.sleep(0)
    spin(seconds)


async def serve(seconds):
    await fetch(seconds)


def größe_名前(seconds):
    spin(seconds)
    return 0


def resumed(seconds):
    list(relay(seconds / 3))
    asyncio.run(serve(seconds / 3))
    sorted([seconds / 3], key=größe_名前)


def fibonacci(number):
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def calls(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        fibonacci(15)


def count():
    for number in range(5000):
        yield number


def pass_on():
    yield from count()


def yields(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(pass_on())


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else spin(seconds)


def through_c(depth, seconds):
    return list(map(through_c, [depth - 1], [seconds])) if depth else spin(seconds)


def deep(seconds):
    sys.setrecursionlimit(5000)
    descend(1500, seconds / 2)
    through_c(200, seconds / 2)


def naps(seconds):
    time.sleep(seconds)


def churn(seconds):
    """Functions come and go at one address. Each is called by the caller that has its number modulo 7."""
    callers = {}
    exec("".join(f"def caller_{digit}(work):\n    work()\n" for digit in range(7)), callers)
    end = time.thread_time() + seconds
    number = 0
    while time.thread_time() < end:
        number += 1
        made = {}
        source = f"def made_{number:06}():\n    sum(range(20000))\n"
        exec(compile(source, f"<file_{number:06}>", "exec"), made)
        callers[f"caller_{number % 7}"](made.pop(f"made_{number:06}"))


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
