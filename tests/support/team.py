"""The distributed form, on loopback: Redis, SeaweedFS as S3, web processes, workers and nginx."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.server import Server, wait_for

TOKEN = "a-token-for-tests"
NGINX = """
daemon off; master_process off; pid {folder}/nginx.pid; error_log {folder}/nginx.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    {upstreams}
    server {{ listen 127.0.0.1:{port}; {block} }}
}}
"""


def program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:{sys.prefix}/services/bin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            f"{name} is not installed; see scripts/install_services.sh"
        )
    return found


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def nginx(folder, port, block, upstreams=""):
    config = folder / f"nginx-{port}.conf"
    config.write_text(NGINX.format(folder=folder, port=port, block=block, upstreams=upstreams))
    with subprocess.Popen([program("nginx"), "-e", folder / "nginx.log", "-c", config]) as process:
        try:
            wait_for(lambda: answers(port), 30)
            yield
        finally:
            process.kill()


class Team:
    def __init__(self, folder, webs=2, workers=2, s3=True):
        self.folder = Path(folder)
        self._stack = contextlib.ExitStack()
        self.worker_log = self.folder / f"{Path(sys.executable).name}.out"
        self.redis_port, proxy_port = free_ports(2)
        self.url = f"http://127.0.0.1:{proxy_port}/tools/fromnode"
        self.env = {"FROMNODE_QUEUE": f"redis://127.0.0.1:{self.redis_port}", "FROMNODE_PUBLIC_URL": self.url}
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self._stack)
            self.start_redis()
            self.env |= self._start_s3() if s3 else {"FROMNODE_STORE": str(self.folder / "store")}
            self.workers = [self.start_worker() for _ in range(workers)]
            self.webs = [
                self._stack.enter_context(Server(self.folder / "unused", env=self.env, token=TOKEN))
                for _ in range(webs)
            ]
            servers = "".join(f"server 127.0.0.1:{web.port};" for web in self.webs)
            block = "location /tools/fromnode/ { proxy_pass http://webs/; client_max_body_size 0; }"
            if webs:
                self._stack.enter_context(nginx(self.folder, proxy_port, block, f"upstream webs {{ {servers} }}"))
            on_failure.pop_all()

    def _run(self, *command):
        log = self._stack.enter_context((self.folder / f"{Path(command[0]).name}.out").open("a"))
        process = subprocess.Popen(
            [*map(str, command)], env=os.environ | self.env, cwd=self.folder, stdout=log, stderr=log
        )
        self._stack.enter_context(process)
        self._stack.callback(process.kill)
        return process

    def start_redis(self):
        self.redis = self._run(program("redis-server"), "--bind", "127.0.0.1", "--port", self.redis_port, "--save", "")
        wait_for(lambda: answers(self.redis_port))

    def start_worker(self, *flags):
        return self._run(sys.executable, "-m", "fromnode", "worker", *flags)

    def _start_s3(self):
        names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        keys = {
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": "only-for-tests",
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        self.env |= keys
        flags = [
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            f"-dir={self.folder}",
            "-s3",
            "-s3.port.iceberg=0",
            "-master.telemetry=false",
        ]
        flags += [
            "-master.volumeSizeLimitMB=64",
            "-master.raftHashicorp",
            *(f"{name}={port}" for name, port in ports.items()),
        ]
        self._run(program("weed"), "server", *flags)
        endpoint = f"http://127.0.0.1:{ports['-s3.port']}"
        options = {"aws_access_key_id": "tests", "aws_secret_access_key": "only-for-tests", "region_name": "us-east-1"}
        self.s3 = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"max_attempts": 0}), **options)

        def has_bucket():
            with contextlib.suppress(BotoCoreError, ClientError):
                return self.s3.create_bucket(Bucket="models")

        wait_for(has_bucket, 90)
        return {"AWS_ENDPOINT_URL": endpoint, "FROMNODE_STORE": "s3://models/team"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()
