"""Create and read profile archives."""

import io
import tarfile

import yaml

RECEIVER_KEY = "receiver-key-4f9a1c77"
SENDER_URL = "https://llm.sender.example/v1"


def read_archive(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def create_archive(*members):
    with tarfile.open("in.tar.gz", "w:gz") as tar:
        for name, data, *kind in members:
            info = tarfile.TarInfo(name)
            if kind:
                info.type, info.linkname = kind[0], data
            info.size = 0 if kind else len(data)
            tar.addfile(info, None if kind else io.BytesIO(data.encode()))
    return "in.tar.gz"


def create_profile_archive(config, files=None):
    members = {"config.yaml": yaml.safe_dump(config), **(files or {})}
    return create_archive(*((f"p/{path}", content) for path, content in members.items()))
