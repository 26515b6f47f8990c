"""Signing in to a CVAT server, with the credentials that `cvat-cli` takes."""

import contextlib
import logging
from argparse import Namespace
from collections.abc import Iterator
from urllib.parse import urlsplit

import urllib3
from cvat_sdk import Client
from cvat_sdk.core import auth
from cvat_sdk.core.exceptions import CvatSdkException
from cvat_sdk.exceptions import ApiException

from splitgcn.errors import InputError

REASONS = {401: "it did not accept the credentials", 403: "this user may not do that", 404: "it has no such thing"}


@contextlib.contextmanager
def signed_in(host: str, args: Namespace) -> Iterator[Client]:
    """A client for `host`. The server's refusals, and a lost connection, become `InputError`s."""
    if "@" in urlsplit(host if "://" in host else f"//{host}").netloc:
        raise InputError("leave the user and the password out of the address: use --auth USER, or CVAT_ACCESS_TOKEN")
    credentials = args.auth and auth.get_auth_factory(args.auth)
    parameters = auth.ClientAuthParameters(auth=credentials, server_host=host, organization=args.org)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each retry
    try:
        with auth.make_client_from_cli(parameters) as client:
            yield client
    except ApiException as error:
        wrong_password = error.status == 400 and "credentials" in str(error.body)
        reason = REASONS.get(401 if wrong_password else error.status, f"it answered {error.status} {error.reason}")
        raise InputError(f"{host}: {reason}") from None
    except (urllib3.exceptions.HTTPError, CvatSdkException) as error:
        raise InputError(f"cannot reach {host}: {error}") from None
    except EOFError:
        raise InputError("no password was given: set PASS or CVAT_ACCESS_TOKEN, or run this in a terminal") from None
