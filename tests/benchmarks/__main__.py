"""`make bench`: every benchmark, or those named, each in a process of its own."""

import os
import subprocess
import sys
import time

BENCHMARKS = (
    "engines",
    "diagnosis",
    "diagnosis_streaming",
    "diagnosis_engine",
    "unattended",
    "trends",
    "opinions",
    "structure",
    "paper",
    "inference",
    "commands",
    "daemon",
    "week",
    "mqtt_ingest",
    "logs",
    "trials",
    "payload_fuzz",
)

if "BENCH_DATA" not in os.environ:
    sys.exit("Set BENCH_DATA to the folder of public data; docs/benchmarks.md describes it.")
failed = []
for name in sys.argv[1:] or BENCHMARKS:
    print(f"\n## {name}", flush=True)
    started = time.monotonic()
    if subprocess.run([sys.executable, "-m", f"{__package__}.{name}"]).returncode:
        failed.append(name)
    print(f"\n`{name}` took {time.monotonic() - started:.0f} s.", flush=True)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
