"""Spends 60, 30 and 10 per cent of SECONDS in three functions, by the thread's own clock."""
import sys
import time


def sixty(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        total = 0
        for number in range(2000):
            total += number * number % 7


class Outer:
    class Inner:
        @staticmethod
        def thirty(seconds):
            end = time.thread_time() + seconds
            while time.thread_time() < end:
                sorted(range(20000), reverse=True)


def main(seconds):
    def ten(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end:
            str(7 ** 3000)

    for _ in range(3):
        sixty(seconds * 0.6 / 3)
        Outer.Inner.thirty(seconds * 0.3 / 3)
        ten(seconds * 0.1 / 3)


main(float(sys.argv[1]))
