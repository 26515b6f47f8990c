"""The `plugin` command."""

import tempfile
from argparse import Namespace
from pathlib import Path

from splitgcn.deploy import plugin as installation
from splitgcn.deploy import rollout, sidecar
from splitgcn.deploy.host import Host
from splitgcn.errors import InputError

from .options import AddCommand

INSTALLED = "Installed the plugin in CVAT's page, for all its users. To remove it, run: splitgcn plugin remove"


def register(add: AddCommand) -> None:
    actions = add(plugin).add_subparsers(required=True, metavar="ACTION", dest="action")
    actions.add_parser("install", help="add it to the CVAT on this machine, as deploy does")
    actions.add_parser("remove", help="take it out again")
    export = actions.add_parser("export", help="write its files, for Helm, another proxy or a userscript manager")
    export.add_argument("out", type=Path, metavar="DIR")


def plugin(args: Namespace) -> None:
    """Install, remove or export the script that gives CVAT exact, grouped polygons."""
    if args.action == "export":
        args.out.mkdir(parents=True, exist_ok=True)
        for path, text in installation.ui_files().items():
            (file := args.out / Path(path).name).write_text(text, "utf-8")
            print(file)
        return
    if (host := Host()).docker.returncode:
        raise InputError(f"Docker does not answer: {host.docker.stderr.strip()}")
    if args.action == "install":
        with tempfile.TemporaryDirectory(prefix="splitgcn-") as folder:
            rollout.run(installation.install(host, Path(folder)))
        print(INSTALLED)
    else:
        rollout.run(removal := sidecar.remove(host, installation.NAME))
        print("Removed the plugin. It stays in open pages until they reload." if removal else "It is not installed.")
