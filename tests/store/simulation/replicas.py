"""A disk under the real `Directory`, and an object store under the real `Bucket`."""

import errno
import os
from itertools import count
from stat import S_IFDIR, S_IFREG
from types import SimpleNamespace
from zlib import crc32

from pail.store.backends.bucket.backend import Bucket
from pail.store.backends.directory import Directory
from tests.store.simulation.world import ERROR, LATE, LOST_REPLY


def pages(world, replica, folder, names, order):
    """A listing that is no snapshot: it walks on by `order`, and misses what appears behind its cursor."""
    cursor = None
    while True:
        ahead = sorted((name for name in names() if cursor is None or order(name) > cursor), key=order)
        yield from ahead[: replica.page_size]
        if len(ahead) <= replica.page_size:
            return
        cursor = order(ahead[replica.page_size - 1])
        if world.step(replica, "next page", folder):
            raise OSError(errno.EIO, "simulated")


class File:
    def __init__(self, number):
        self.number, self.data, self.synced, self.locker = number, b"", b"", None


class Folder:
    def __init__(self):
        self.entries = {}
        self.unsynced = {}  # For a name: what it has stood for since the folder was last synced.

    def link(self, name, node):
        self.unsynced.setdefault(name, [self.entries.get(name)]).append(node)
        self.entries.pop(name, None)
        if node:
            self.entries[name] = node


class Disk:
    """Only what was synced is sure to outlast a power cut. Of the rest any part may, in any order."""

    def __init__(self, world, name):
        self.world, self.location, self.root = world, f"/{name}/store", Folder()
        self.page_size = world.dice.choice([1, 2, 100])
        self.order = lambda name: (crc32(name.encode()), name)

    def backend(self):
        return Directory(self.location)

    def files(self):
        """The content of each, by its key."""
        found = {}
        for name, node in self.root.entries["store"].entries.items():
            if isinstance(node, Folder):
                found |= {f"{name}/{inner}": file.data for inner, file in node.entries.items()}
            else:
                found[name] = node.data
        return found

    def cut_power(self, keep=None):
        keep = keep or self.world.dice.choice
        for process in self.world.processes:
            process.alive &= self not in process.using
        nodes = [self.root]
        for node in nodes:
            if isinstance(node, File):
                if node.data != node.synced:
                    node.data = node.synced = keep([node.synced, node.data[: len(node.data) // 2], node.data])
                continue
            for name, history in list(node.unsynced.items()):
                node.link(name, keep(history))
            node.unsynced.clear()
            nodes += node.entries.values()


class System:
    """Stands in for the `os` module in pail.store.backends.directory."""

    O_RDONLY, O_WRONLY, O_CREAT, O_EXCL = os.O_RDONLY, os.O_WRONLY, os.O_CREAT, os.O_EXCL

    def __init__(self, world):
        self.world, self.disks, self._open, self._numbers = world, {}, {}, count(1)
        self.path = SimpleNamespace(
            dirname=os.path.dirname,
            isdir=lambda path: isinstance(self._find(path), Folder),
            lexists=lambda path: self._find(path) is not None,
        )

    def add_disk(self, name):
        return self.disks.setdefault(name, Disk(self.world, name))

    def _disk(self, path):
        return self.disks[path.split("/")[1]]

    def _find(self, path):
        node = self._disk(path).root
        for name in path.split("/")[2:]:
            node = node and node.entries.get(name)
        return node

    def _node(self, path):
        if (node := self._find(path)) is None:
            raise FileNotFoundError(errno.ENOENT, "No such file or directory")
        return node

    def _link(self, path, node):
        folder, _, name = path.rpartition("/")
        self._node(folder).link(name, node)

    def _call(self, name, path, effect):
        fault = self.world.step(self._disk(path), name, "/".join(path.split("/")[3:]))
        if fault in (ERROR, LATE):
            raise OSError(errno.ENOSPC, "No space left on device")
        result = effect()
        if fault == LOST_REPLY:
            raise OSError(errno.EIO, "Input/output error")
        return result

    def open(self, path, flags, mode=0):
        def effect():
            if flags & os.O_CREAT:
                self._link(path, File(next(self._numbers)))
            self._open[number := next(self._numbers)] = [self._node(path), path, 0]
            return number

        return self._call("open", path, effect)

    def close(self, descriptor):
        node = self._open.pop(descriptor)[0]
        if isinstance(node, File) and node.locker == descriptor:
            node.locker = None

    def try_lock(self, descriptor):
        file = self._open[descriptor][0]
        file.locker = file.locker or descriptor
        return file.locker == descriptor

    def pread(self, descriptor, size_bytes, offset):
        file, path, _ = self._open[descriptor]
        return self._call("read", path, lambda: file.data[offset : offset + size_bytes])

    def read(self, descriptor, size_bytes):
        file, _, offset = opened = self._open[descriptor]
        data = self.pread(descriptor, size_bytes, offset) if offset < len(file.data) else b""
        opened[2] += len(data)
        return data

    def write(self, descriptor, data):
        file, path, _ = self._open[descriptor]
        taken = bytes(data[:2000])
        self._call("write", path, lambda: setattr(file, "data", file.data + taken))
        return len(taken)

    def fsync(self, descriptor):
        node, path, _ = self._open[descriptor]
        is_file = isinstance(node, File)
        self._call("fsync", path, lambda: setattr(node, "synced", node.data) if is_file else node.unsynced.clear())

    def stat(self, path):
        node = self._call("stat", path, lambda: self._node(path))
        if isinstance(node, Folder):
            return SimpleNamespace(st_mode=S_IFDIR | 0o700)
        return SimpleNamespace(st_mode=S_IFREG, st_size=len(node.data), st_ino=node.number, st_mtime_ns=0)

    def listdir(self, path):
        disk, folder = self._disk(path), self._call("list", path, lambda: self._node(path))
        return list(pages(self.world, disk, path.rpartition("/")[2], lambda: folder.entries, disk.order))

    def mkdir(self, path, mode):
        def effect():
            if self._find(path):
                raise FileExistsError(errno.EEXIST, "File exists")
            self._link(path, Folder())

        self._call("mkdir", path, effect)

    def replace(self, source, target):
        self._call("rename", target, lambda: (self._link(target, self._node(source)), self._link(source, None)))

    def link(self, source, target):
        def effect():
            if self._find(target):
                raise FileExistsError(errno.EEXIST, "File exists")
            self._link(target, self._node(source))

        self._call("link", target, effect)

    def unlink(self, path):
        self._call("delete", path, lambda: self._node(path) and self._link(path, None))


class Objects:
    """A bucket's client. A request that was given up may still land, at any later time."""

    def __init__(self, world, name):
        self.world, self.location, self.objects = world, f"sim://{name}", {}
        self.page_size = world.dice.choice([1, 2, 100])
        self.shuffles = world.dice.random() < 0.2

    def backend(self):
        return Bucket(self.location, lambda: self)

    def files(self):
        return dict(self.objects)

    def cut_power(self, keep=None):
        """It is the client's machine that loses power, which is a crash."""

    def _call(self, name, key, effect):
        fault = self.world.step(self, name, key)
        if fault == ERROR:
            raise PermissionError("AccessDenied")
        if fault == LATE:
            if name in ("put", "delete"):
                self.world.late.append(effect)
            raise TimeoutError
        result = effect()
        if fault == LOST_REPLY:
            raise ConnectionResetError
        return result

    def list(self, folder):
        self._call("list", folder, lambda: None)
        keys = pages(self.world, self, folder, lambda: [k for k in self.objects if k.startswith(f"{folder}/")], str)
        listed = [(key.partition("/")[2], len(self.objects[key]), str(crc32(self.objects[key]))) for key in keys]
        if self.shuffles:
            self.world.dice.shuffle(listed)
        return listed

    def get(self, key, span=None):
        data = self._call("read", key, lambda: self.objects.get(key))
        if data is None:
            raise FileNotFoundError
        return data[span[0] : span[1]] if span else data

    def put(self, key, data, size_bytes):
        content = data if isinstance(data, bytes) else data.read()
        self._call("put", key, lambda: self.objects.update({key: content}))

    def put_new(self, key, data):
        def effect():
            is_new = key not in self.objects
            self.objects.setdefault(key, data)
            return is_new

        if not self._call("put", key, effect):
            raise FileExistsError

    def delete(self, key):
        self._call("delete", key, lambda: self.objects.pop(key, None))
