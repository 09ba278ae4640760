"""One side's folder of certificates, checked and loaded. gRPC would report any fault in it as a closed socket."""

import ssl
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import grpc
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID

from x2w_proto.errors import InputError

AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE = "ca.pem", "cert.pem", "key.pem"
USES = dict.fromkeys(("server", "console"), ExtendedKeyUsageOID.SERVER_AUTH) | {
    "robot": ExtendedKeyUsageOID.CLIENT_AUTH
}


@dataclass(frozen=True)
class Identity:
    authority: bytes
    certificate: bytes
    key: bytes
    expires: datetime


def read_identity(folder: Path, side: str) -> Identity:
    """`side` is "server", "robot" or "console"."""
    advice = f"Give the {side}'s own folder, of those that `x2w certs` writes."
    try:
        files = [(folder.expanduser() / name).read_bytes() for name in (AUTHORITY_FILE, CERTIFICATE_FILE, KEY_FILE)]
        authority, certificate = map(x509.load_pem_x509_certificate, files[:2])
        if load_pem_private_key(files[2], None).public_key() != certificate.public_key():
            raise ValueError(f"{KEY_FILE} is not the key of {CERTIFICATE_FILE}")
        certificate.verify_directly_issued_by(authority)
        if USES[side] not in certificate.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value:
            raise ValueError(f"{CERTIFICATE_FILE} is not a {side}'s")
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}.\n{advice}") from error
    except (ValueError, TypeError, InvalidSignature, x509.ExtensionNotFound) as error:
        cause = str(error) or f"{AUTHORITY_FILE} did not sign {CERTIFICATE_FILE}"
        raise InputError(f"the certificates in {folder} can't be used: {cause.rstrip('.')}.\n{advice}") from error
    begins, now = certificate.not_valid_before_utc, datetime.now(UTC)
    expires = min(certificate.not_valid_after_utc, authority.not_valid_after_utc)
    if not begins <= now <= expires:
        raise InputError(
            f"the certificate in {folder} is valid from {begins:%F} to {expires:%F}, and this clock says {now:%F}.\n"
            "Set the clock, or renew it with `x2w certs`."
        )
    return Identity(files[0], files[1], files[2], expires)


def server_credentials(folder: Path) -> Any:
    own = read_identity(folder, "server")
    return grpc.ssl_server_credentials([(own.key, own.certificate)], own.authority, require_client_auth=True)


def console_names(folder: Path) -> tuple[str, ...]:
    """The host names and IP addresses for which a browser takes the console's certificate."""
    extensions = x509.load_pem_x509_certificate(read_identity(folder, "console").certificate).extensions
    listed = [each.value for each in extensions if isinstance(each.value, x509.SubjectAlternativeName)]
    if not (names := tuple(str(name.value).lower() for each in listed for name in each)):
        raise InputError(f"the certificate in {folder} names no host. Make one with `x2w certs --console HOST`.")
    return names


def console_context(folder: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder.expanduser() / CERTIFICATE_FILE, folder.expanduser() / KEY_FILE)
    return context


def robot_credentials(folder: Path) -> Any:
    own = read_identity(folder, "robot")
    return grpc.ssl_channel_credentials(own.authority, own.key, own.certificate)
