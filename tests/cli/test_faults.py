"""What goes wrong around kprof while it runs."""
import fcntl
import os
import pathlib
import resource
import shutil
import signal
import stat
import subprocess
import time

import pytest

from harness import KPROF, SQLITE, compile_text, info, kprof, needs_root, record, report, run, wait_until


def start(*arguments, **options):
    return subprocess.Popen([KPROF, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options)


def small_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def has_mapped(process, name):
    return name in pathlib.Path(f"/proc/{process.pid}/maps").read_text()


@pytest.mark.parametrize("rewritten", ["", "other;stack 1\n" * 3_000_000], ids=["emptied", "rewritten"])
def test_input_that_changes_while_it_is_read_is_an_error(rewritten):
    path = pathlib.Path("stacks.folded")
    path.write_text("".join(f"app;main;function_{n} 1\n" for n in range(1_000_000)))
    process = start("report", path, stdout=subprocess.DEVNULL)
    wait_until(lambda: has_mapped(process, path.name))
    process.send_signal(signal.SIGSTOP)
    path.write_text(rewritten)
    process.send_signal(signal.SIGCONT)
    said = process.communicate()[1]
    assert process.returncode == 2 and path.name in said and "while it was being read" in said


def test_input_that_is_rewritten_just_as_it_is_mapped_is_an_error():
    hook = compile_text("hook.so", """
        #include <stdio.h>
        #include <sys/mman.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        void *mmap64(void *at, size_t size, int protection, int flags, int file, off_t offset) {
            if (file >= 0 && size == sizeof "app;old 1") {
                FILE *input = fopen("stacks.folded", "w");
                fputs("app;new 1\\napp;new 2\\n", input);
                fclose(input);
            }
            return (void *)syscall(SYS_mmap, at, size, protection, flags, file, offset);
        }""", "-shared", "-fPIC")
    pathlib.Path("stacks.folded").write_text("app;old 1\n")
    said = kprof("report", "stacks.folded", status=2, env={**os.environ, "LD_PRELOAD": str(hook)}).stderr
    assert "changed while it was being read" in said


def test_program_that_shrinks_while_it_is_read_is_an_error(split):
    shutil.copy(split, "app")
    record("./app", 0.2)
    os.mkfifo("out")
    # The output is opened after the program has been mapped, and before its code is read.
    process = start("export", "--format", "gmon", "-o", "out", "--inline")
    wait_until(lambda: has_mapped(process, "/app"))
    os.truncate("app", 0)
    reader = os.open("out", os.O_RDONLY | os.O_NONBLOCK)
    said = process.communicate()[1]
    os.close(reader)
    assert process.returncode == 2 and "app shrank" in said


@pytest.mark.parametrize("verb", [["report", "-g", "-s", "srcline"], ["annotate"], ["export", "-o", "out.html"],
                                  ["diff", "kprof.data", "kprof.data"], ["report", "packed"]], ids=" ".join)
def test_running_out_of_memory_exits_2_or_changes_nothing(verb):
    # A real program, so that there is much to read: the C library's DWARF above all.
    record(*SQLITE)
    pathlib.Path("packed").write_bytes(run("xz", "-9c", "kprof.data", text=False).stdout)
    whole = kprof(*verb)

    def within(megabytes, *arguments):
        limit = (int(megabytes * 2**20),) * 2
        return kprof(*arguments, status=None, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))

    least = next(size for size in range(8, 200) if within(size, "--version").returncode == 0)
    outcomes = set()
    for size in [least + step / 2 for step in range(40)] + [least + 20 + 6 * step for step in range(20)] + [4000]:
        result = within(size, *verb)
        outcomes.add(result.returncode)
        if result.returncode == 0:
            assert (result.stdout, result.stderr) == (whole.stdout, whole.stderr)
        else:
            assert result.returncode == 2 and "memory" in result.stderr
    assert outcomes == {0, 2} and not list(pathlib.Path().glob(".kprof-*"))


@pytest.mark.parametrize("reader", ["none", "stalled", "stalled on standard output"])
def test_blocked_output_does_not_make_the_recorder_deaf(tree, reader):
    os.mkfifo("fifo")
    options = {}
    if reader != "none":
        end = os.open("fifo", os.O_RDWR)
        os.write(end, bytes(fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 4096) - (2000 if reader == "stalled" else 0)))
        options = {"stdout": end}
    process = start("record", "-F", 10000, "-o", "-" if "output" in reader else "fifo", "--", tree, "ledger", "s500000",
                    **options)
    time.sleep(1.5)
    process.send_signal(signal.SIGTERM)
    try:
        said = process.communicate(timeout=30)[1]
    finally:
        process.kill()
    assert process.returncode == 125 and "interrupted" in said


def test_blocked_standard_error_does_not_make_the_recorder_deaf(tree):
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    process = subprocess.Popen([KPROF, "record", "--", tree, "ledger", "s9000000"], stderr=writer,
                               preexec_fn=small_files)
    time.sleep(2)
    process.terminate()
    try:
        assert process.wait(30) in (125, 143)
    finally:
        process.kill()
        os.close(reader)


def test_slow_reader_gets_the_whole_trace(tree):
    run("sh", "-c", f"{KPROF} record -F 10000 -o - -- {tree} ledger s300000 | (sleep 3; cat) >copy")
    assert report("copy")["complete"]


def test_fault_that_ends_the_recording_is_reported_at_once_and_once(tree):
    process = start("record", "--", "sh", "-c", f"{tree} /dev/null s1000000; read line", stdin=subprocess.PIPE,
                    preexec_fn=small_files)
    assert "File too large" in process.stderr.readline() and process.poll() is None
    rest = process.communicate("\n")[1]
    assert process.returncode == 125 and "too large" not in rest


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_rewritten_output_keeps_its_mode(trace, mode):
    def write_all():
        kprof("export", trace, "-o", "page.html", umask=0o022)
        kprof("diff", trace, trace, "-o", "comment.md", umask=0o022)
        kprof("diff", "--run", "--repeat", 2, "--save", ".", *["seq 3000000"] * 2, status=None, umask=0o022)
        record("true", umask=0o022)

    write_all()
    outputs = ["page.html", "comment.md", "old.kprof", "kprof.data"]
    for name in outputs:
        os.chmod(name, mode)
    write_all()
    assert [stat.S_IMODE(os.stat(name).st_mode) for name in outputs] == [mode] * 4


@needs_root
@pytest.mark.parametrize("folders_owner, expected", [(1234, (1234, 0o666)), (0, (0, 0o644))])
def test_root_leaves_a_file_to_its_owner_but_not_to_a_stranger(trace, folders_owner, expected):
    os.mkdir("folder")
    os.chown("folder", folders_owner, -1)
    pathlib.Path("folder/out").touch()
    os.chown("folder/out", 1234, -1)
    os.chmod("folder/out", 0o666)
    kprof("export", trace, "-o", "folder/out", umask=0o022)
    assert (os.stat("folder/out").st_uid, stat.S_IMODE(os.stat("folder/out").st_mode)) == expected


@needs_root
def test_root_does_not_write_into_another_users_fifo(trace):
    os.mkfifo("fifo")
    os.chown("fifo", 1234, -1)
    assert "another user" in kprof("export", trace, "-o", "fifo", status=2, timeout=30).stderr
    assert "another user" in record("true", flags=["-o", "fifo"], status=125, timeout=30).stderr


@pytest.mark.parametrize("meddling, status, said", [
    (f"! {KPROF} record -- true 2>second && grep -q 'still recording' second", 0, "in kprof.data"),
    ("mv kprof.data moved", 0, "/moved"),
    ("mv kprof.data moved; touch kprof.data", 125, "/moved"),
    ("rm kprof.data", 125, "deleted"),
    (": >kprof.data", 125, "something else wrote"),
], ids=["second recorder", "moved", "replaced", "deleted", "emptied"])
def test_recorder_claims_only_a_file_that_holds_its_trace(meddling, status, said):
    script = f"until [ -e kprof.data ]; do sleep 0.01; done; {meddling}"
    assert said in record("sh", "-c", script, status=status).stderr
    if "second" in meddling:
        assert "second" in info()["origins"][0]["facts"]["command"] and not os.path.exists("kprof.data.old")
