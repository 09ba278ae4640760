"""`x2w`. Each command imports what it needs when it runs, so that the base install serves the others."""

from x2w_cli import (
    administer,
    collect,
    dagger,
    data,
    doctor,
    evaluate,
    leader,
    mapping,
    operate,
    predict,
    report,
    robot,
    simulator,
    train,
)
from x2w_cli.entry import new_app, run

app = new_app("Operate the robot, collect demonstrations, train a policy and score it.")
app.add_typer(collect.app)
app.add_typer(train.app)
app.add_typer(evaluate.app)
app.add_typer(dagger.app, name="dagger")
app.add_typer(predict.app)
app.add_typer(report.app)
app.add_typer(operate.app)
app.add_typer(simulator.app)
app.add_typer(administer.app)
app.add_typer(doctor.app)
app.add_typer(mapping.app)
app.add_typer(robot.app, name="robot", rich_help_panel="Tools")
app.add_typer(data.app, name="data", rich_help_panel="Tools")
app.add_typer(leader.app, name="leader", rich_help_panel="Tools")


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
