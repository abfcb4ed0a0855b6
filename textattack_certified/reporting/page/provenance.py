"""What an auditor asks of a run besides its figures: its gate, its check and its versions."""

from ...results.findings import read_finding
from ..collected import folders_of
from ..evaluations import OwnRun


def provenance(run: OwnRun) -> list[tuple[str, str]]:
    """Each line's heading and its sentence."""
    versions = ", ".join(f"{name} {each}" for name, each in run.summary["versions"].items() if each)
    model = run.summary["model"]
    commit = f", at commit {model['commit']}" if "commit" in model else ""
    return [
        ("Gate", _gate(run)),
        ("Check", _check(run)),
        ("Model", f"Its fingerprint is {model['fingerprint']}{commit}."),
        ("Versions", f"{versions}."),
    ]


def _gate(run: OwnRun) -> str:
    if not (found := read_finding(folders_of(run.results)[0], "gate")):
        return "None was recorded."
    limits = " ".join(f"{flag} {limit:g}" for flag, limit in found["limits"].items())
    return f"It {found['outcome']} on {found['date']}, with {limits}."


def _check(run: OwnRun) -> str:
    findings = [read_finding(folder, "check") or {} for folder in folders_of(run.results)]
    if failed := [each for each in findings if each and not each["holds"]]:
        return f"It failed on {failed[0]['date']}. Do not trust these certificates."
    if not all(findings):
        return "Not confirmed: check has not been run on these records."
    found = findings[0]
    return (
        f"It confirmed {found['confirmed']:,} of the {len(run.records):,} records on "
        f"{found['date']}, trusting {'; '.join(['the threat model', *found['trusted']])}."
    )
