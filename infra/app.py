"""The CDK app: one stack for each region in `settings.toml`, or in the file that `-c settings=FILE` names."""

import sys
from pathlib import Path

from aws_cdk import App, Environment, Validations
from cdk_nag import AwsSolutionsChecks
from units.settings import read_settings
from units.stack import Harbor

from qharbor.errors import InputError
from qharbor.launch.cloud.account import STACK


def main() -> None:
    app = App()
    settings = read_settings(Path(app.node.try_get_context("settings") or Path(__file__).with_name("settings.toml")))
    first, *others = (
        Harbor(app, f"{STACK}-{region}", settings, stack_name=STACK, env=Environment(region=region))
        for region in settings.regions
    )
    for other in others if settings.notebook else ():
        first.add_dependency(other, "The notebook holds every region's launcher policy.")
    Validations.of(app).add_plugins(AwsSolutionsChecks(app))
    app.synth()


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
