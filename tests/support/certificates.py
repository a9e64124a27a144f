"""Throwaway certificates for TLS on loopback."""

import subprocess

from tests.support.needs import program


def make_certificates(folder):
    """ca, and signed by it broker (for 127.0.0.1) and client; stranger is another authority."""
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:false"]
    authority = ["-addext", "keyUsage=keyCertSign"]
    for name, extra in {
        "ca": authority,
        "stranger": authority,
        "broker": [*signed, "-addext", "subjectAltName=IP:127.0.0.1"],
        "client": signed,
    }.items():
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        command = [program("openssl"), *request.split(), *files, *extra]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
