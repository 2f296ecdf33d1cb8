"""Ways to keep a daemon from reading sysfs."""

import contextlib
import os


def hang(folder, name="fw_ver"):
    """Opening the file now blocks. Returns what lets that go."""
    pipe, attribute = folder.path / "pipe", folder.path / name
    text = attribute.read_text()
    os.mkfifo(pipe)
    attribute.unlink()
    os.link(pipe, attribute)

    def release():
        folder.write(name, text.strip())
        os.close(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK))

    return release


@contextlib.contextmanager
def devices_hidden(sysroot, listing_fails):
    folder = sysroot.path / "sys/class/infiniband"
    aside = folder.rename(folder.with_name("aside"))
    if listing_fails:
        folder.symlink_to(folder.name)
    yield
    folder.unlink(missing_ok=True)
    aside.rename(folder)
