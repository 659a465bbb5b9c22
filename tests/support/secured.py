"""Runs one local broker with a listener for each way of logging in, and an authorizer that denies by default."""

import base64
import json
import time
from contextlib import contextmanager

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from sentally.broker import LocalBroker, free_port
from support.broker import TEST_PROPERTIES

LISTENERS = {
    "TLS": "SSL",
    "MUTUAL_TLS": "SSL",
    "MISNAMED": "SSL",  # its certificate is for another host
    "MISADVERTISED": "PLAINTEXT",  # it sends clients on to the port for TLS
    "SASL_SSL": "SASL_SSL",
    "SASL_PLAINTEXT": "SASL_PLAINTEXT",
}
PASSWORD = "s3cret-pässword"
KEY_PASSWORD = "s3cret-of-the-key"
TRUSTED = "trusted"  # a user who needs no ACLs, as anonymous clients need none
LOGIN_MODULES = "org.apache.kafka.common.security"


def plain_authority():
    """Returns an authority with the extensions that `openssl req -x509` gives it, which do not include a key usage."""
    full = trustme.CA()
    model = x509.load_pem_x509_certificate(full.cert_pem.bytes())
    extensions = [it for it in model.extensions if not isinstance(it.value, x509.KeyUsage)]
    validity = model.not_valid_before_utc, model.not_valid_after_utc
    builder = x509.CertificateBuilder(model.issuer, model.subject, model.public_key(), 1, *validity, extensions)
    key = serialization.load_pem_private_key(full.private_key_pem.bytes(), None)
    certificate = builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    return trustme.CA.from_pem(certificate, full.private_key_pem.bytes())


class SecuredBroker:
    """Holds a secured broker. Its methods return the `kafka` settings of a client."""

    def __init__(self, folder):
        self.folder, self.authority = folder, plain_authority()
        self.ca_file = self.file("ca.pem", self.authority.cert_pem.bytes())
        self.ports = {name: free_port() for name in LISTENERS}
        self._port = free_port()
        users = [f"--add-scram=SCRAM-SHA-{bits}=[name={TRUSTED},password={PASSWORD}]" for bits in (256, 512)]
        properties = TEST_PROPERTIES | self._properties()
        self.broker = LocalBroker(folder / "kafka", self._port, properties, listeners=self.ports, format_args=users)

    def file(self, name, content):
        (self.folder / name).write_bytes(content)
        return str(self.folder / name)

    def plain_text(self, listener):
        return {"bootstrap_servers": f"127.0.0.1:{self.ports[listener]}"}

    def tls(self, listener="TLS"):
        return self.plain_text(listener) | {"security_protocol": "SSL", "tls_ca_file": self.ca_file}

    def certificate(self, authority=None):
        issued = (authority or self.authority).issue_cert("client.test", common_name=TRUSTED)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.BestAvailableEncryption(KEY_PASSWORD.encode()),
        )
        name = f"client-{time.monotonic_ns()}"
        return self.tls("MUTUAL_TLS") | {
            "tls_cert_file": self.file(f"{name}.pem", issued.cert_chain_pems[0].bytes()),
            "tls_key_file": self.file(f"{name}.key", key),
            "tls_key_password": KEY_PASSWORD,
        }

    def sasl(self, mechanism, protocol="SASL_SSL", **login):
        base = self.tls(protocol) if protocol == "SASL_SSL" else self.plain_text(protocol)
        return base | {"security_protocol": protocol, "sasl_mechanism": mechanism, **login}

    def password(self, mechanism, protocol="SASL_SSL", password=PASSWORD):
        return self.sasl(mechanism, protocol, sasl_username=TRUSTED, sasl_password=password)

    def token(self, user=TRUSTED, seconds=3600):
        """Returns a login with an unsigned token, which the broker's test validator takes for any user."""
        parts = ({"alg": "none"}, {"sub": user, "iat": time.time() - 7200, "exp": time.time() + seconds})
        token = b"".join(base64.urlsafe_b64encode(json.dumps(it).encode()).rstrip(b"=") + b"." for it in parts)
        return self.sasl("OAUTHBEARER", sasl_token_file=self.file(f"token-{time.monotonic_ns()}", token + b"\n"))

    def _key_store(self, host):
        issued = self.authority.issue_cert(host)
        key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        return self.file(f"{host}.pem", key + issued.cert_chain_pems[0].bytes())

    def _properties(self):
        protocols = {"CONTROLLER": "PLAINTEXT", "PLAINTEXT": "PLAINTEXT", **LISTENERS}
        plain = f'{LOGIN_MODULES}.plain.PlainLoginModule required user_{TRUSTED}="{PASSWORD}";'
        scram = f"{LOGIN_MODULES}.scram.ScramLoginModule required;"
        oauth = f'{LOGIN_MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        advertised = self.ports | {"PLAINTEXT": self._port, "MISADVERTISED": self.ports["TLS"]}
        return {
            "advertised.listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in advertised.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._key_store("127.0.0.1"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]*).*$/$1/",
            "listener.name.mutual_tls.ssl.client.auth": "required",
            "listener.name.misnamed.ssl.keystore.location": self._key_store("elsewhere.test"),
            "listener.name.sasl_ssl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": oauth,
            "listener.name.sasl_plaintext.sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.sasl_plaintext.scram-sha-256.sasl.jaas.config": scram,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": f"User:ANONYMOUS;User:{TRUSTED}",
        }


@contextmanager
def secured_broker(folder):
    secured = SecuredBroker(folder)
    with secured.broker:
        yield secured
