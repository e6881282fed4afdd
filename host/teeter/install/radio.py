"""What a robot needs on its flash for Wi-Fi: its name, its secrets and its page."""

import io
import json
import sys
from dataclasses import asdict, dataclass, field, replace
from getpass import getpass
from typing import Self

from teeter.errors import TeeterError
from teeter.link import keys
from teeter.link.served import HOST, attendant_at
from teeter.page import page_files

SECRETS = "/teeter/radio.json"
PASSWORD_LENGTH = 14  # 69 bits


@dataclass(frozen=True)
class Secrets:
    name: str  # of the robot, and of its own network
    key: str = field(repr=False)  # which a client must show
    password: str = field(repr=False)  # of its own network, or of the one that it joins
    network: str | None = None

    @classmethod
    def new(cls) -> Self:
        """For a robot that is its own access point."""
        name = f"teeter-{keys.random_text(4)}"
        return cls(name, keys.random_text(keys.KEY_LENGTH), keys.random_text(PASSWORD_LENGTH))

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """None if they are damaged."""
        try:
            found = cls(**json.loads(data))
            check_password(found.password)
            return found if keys.NAME.fullmatch(found.name) and keys.KEY.fullmatch(found.key) else None
        except (ValueError, TypeError, AttributeError, TeeterError):
            return None

    def files(self) -> dict[str, bytes]:
        return page_files() | {SECRETS: json.dumps(asdict(self), ensure_ascii=False).encode()}


@dataclass(frozen=True)
class Access:
    """What a person needs in order to reach a robot. It never holds the password of a network that the robot joins."""

    name: str
    network: str
    password: str | None
    joined: bool
    page: str  # the address, which ends in the key
    port: str

    @classmethod
    def of(cls, secrets: Secrets, ip_address: str | None, port: str | None = None) -> Self:
        """`port` is the cable's. A robot that `teeter serve` keeps there has its Wi-Fi at a port of this computer."""
        attendant = attendant_at(port)
        host = (attendant and attendant("page")) or ip_address or f"{secrets.name}.local"
        password = None if secrets.network else secrets.password
        page = f"http://{host}/#{secrets.key}"
        return cls(secrets.name, secrets.network or secrets.name, password, bool(ip_address), page, f"ws://{host}")

    def text(self, codes: bool = True) -> str:
        """With QR codes for a phone's camera."""
        if self.port.startswith(f"ws://{HOST}:"):
            lines, codes = ["It is simulated, so there is no network to join."], False
        elif self.password:
            lines = [f"Join its Wi-Fi network {self.network}, password {self.password}"]
            lines += [qr_code(f"WIFI:T:WPA;S:{self.network};P:{self.password};;")] * codes
        elif self.joined:
            lines = [f"It has joined {self.network}, where it is also called {self.name}.local."]
        else:
            lines = [f"It has not joined {self.network}, and keeps trying. Check the name and the password, and that"]
            lines += ["the network is on 2.4 GHz."]
        lines += [f"Open its page, and keep the address private: {self.page}"] + [qr_code(self.page)] * codes
        return "\n".join([*lines, f"Commands reach it with --port {self.port}"])


def qr_code(text: str) -> str:
    """In block characters, which show the code's light parts."""
    import segno

    drawing = io.StringIO()
    segno.make_qr(text, error="L", boost_error=False).terminal(drawing, border=2, compact=True)
    return drawing.getvalue()


def secrets_for(network: str | None, stored: Secrets | None, password: str, renew: bool) -> Secrets:
    """A robot keeps its name, key and password from one flash to the next, unless they are to be renewed."""
    fresh = Secrets.new()
    if stored:
        fresh = replace(fresh, name=stored.name, key=fresh.key if renew else stored.key)
    kept = stored.password if stored and stored.network == network else ""
    if network is None:
        return fresh if renew or not kept else replace(fresh, password=kept)
    if not (password or kept):
        raise TeeterError(f"the board does not know the password of {network} yet. Flash again, and type it")
    check_password(password or kept)
    return replace(fresh, network=network, password=password or kept)


def ask_password(network: str) -> str:
    """Unseen from a terminal, or else the first line of standard input."""
    if sys.stdin.isatty():
        password = getpass(f"Password of {network} (Enter keeps the one that the board has): ")
    else:
        password = sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
    if password:
        check_password(password)
    return password


def check_password(password: str) -> None:
    if not 8 <= len(password.encode()) <= 63:
        raise TeeterError("a Wi-Fi password has 8 to 63 characters. The robot does not join an open network")
