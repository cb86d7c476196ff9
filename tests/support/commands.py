import subprocess
import sys


def fromnode(*words, **options):
    command = [sys.executable, "-m", "fromnode", *map(str, words)]
    return subprocess.run(command, **{"capture_output": True, "text": True, "timeout": 300} | options)
