"""The released Python names and entry points. Add to this list; never change or remove a line."""

import importlib
import inspect
import json
import re
import subprocess
import sys
from importlib.metadata import entry_points

import pytest
from support import Repo, environment

# Under each [module], its names. A parameter that ends in = has a default.
RELEASED = """
[suites.gates.local]
NO_RULES
Finding(rule, check, path, message, line=)
LocalGate(repository)
LocalGate.__enter__()
LocalGate.check(rules, before, after)
LocalGate.run(base, head=, *, folder=, allow=, work_tree=)
Verdict(base, head, rules=, changed=, findings=, allowed=, warnings=)
escape(path)
markers_for(names)
tools()

[suites.gates.rules]
Rule(name, title=, body=, impact=, phases=, signature=, applies_to=, except_=,
    frozen=, allow=, frozen_keys=, append_only=, not_ignored=, forbid=, keep=, match_in=, count_by=,
    forbid_path=, requires=, requires_sibling=, no_new_suppressions=)
Rule.header
Rule.is_local
Rule.file_name
parse_rule(name, text, *, signature_only=, warn=)
render_rule(rule)

[suites.gates.trajectory.broker]
Broker(service, credentials, *, lifetime=)
Broker.execute(token, request)

[suites.gates.trajectory.decision]
Request(tool, args, time=, facts=)
Request.of(tool, args, *, time=)

[suites.gates.trajectory.evidence]
MemoryChain(trajectory_id, *, key=)
MemoryChain.locked(policy)
MemoryChain.append(entry, state)

[suites.gates.trajectory.kernel]
Kernel(policy, chain, issuer=)
Kernel.submit(request, *, title=)

[suites.gates.trajectory.policy]
load(name_or_path)

[witnesses.claims]
Case(lab, gate, staged, change, trials, confirm, plain)
Case.claim
Case.planted
Case.options
Case.surface
is_static(claim)
testify(case)
why_untestable(gate, claim)

[suites.gates.conformance]
Report(rows=, violations=, warnings=)
Violation(kind, message, manifest, line=, rule=, signature=)
check_manifests(paths, *, rules_folder=, phase=)
render_manifest(rows=)
render_row(rule, evidence, status=)

[fuzz.builtin.operators]
Operator(name, make, fix, is_undisguised)
operators()

[fuzz.builtin.violations]
Content(target)
Custom(target)
Faults(target)
Suppression(target)
Untested(target)
Violations(target)
Violations.files()
Violations.plain()
Violations.growing()
Violations.like_the_edit(path)
Violations.in_file(path, size=)
Violations.in_new_file(path)
Violations.rewriting(path)
altered(line)
spelled(path, marker)
violations_for(target)

[fuzz.providers]
NAMES
TIERS
Account(reported=, estimated=, requests=, unanswered=)
Account.usage
Availability(name, variable, provider=, problem=)
Choice(*, tier, providers=, others=, source=)
Choice.lens_for(adversary)
Provider(*, name, models, deadline=, key=, base_url=, chat_completions=, agy=)
Redactor(env=, extra=)
Redactor.__call__(text)
Redactor.without_keys(env)
Reply(*, provider, model, status, text=, error=, cause=, usage=, usage_reported=, attempts=)
Request(*, system=, prefix=, text, schema=, max_output_tokens=, tier=)
Request.user_text
Request.shared_text
Request.format_note
Spending(*, version=, providers=)
Spending.overall
Spending.total
Spending.plus(provider, charge)
Spending.to_data()
Spending.from_data(data)
Status
Tier
Usage(input_tokens=, output_tokens=, cached_tokens=)
Usage.total
choose(*, provider=, providers=, tier=, env=, need_keys=)
estimate_tokens(text)
estimator_name()
survey(env=)

[fuzz.providers.door]
Models(ledger, *, on_dead=, env=, backoff=)
Models.__aenter__()
Models.dead(provider, tier)
Models.ask(provider, request)

[fuzz.providers.ledger]
Ledger(budget, carried=, *, on_change=)
Ledger.remaining
Ledger.spending()
Ledger.reserve(provider, *, input_bound, input_estimate, output_cap)
Ledger.settle(reservation, charge)

[fuzz.cli]
main(argv=)
"""


def released():
    for block in RELEASED.replace(",\n   ", ",").strip().split("\n\n"):
        module, *rows = block.splitlines()
        for row in rows:
            name, parameters = re.fullmatch(r"([\w.]+)(?:\((.*)\))?", row).groups()
            yield pytest.param(module.strip("[]"), name, parameters, id=f"{module}{name}")


@pytest.mark.parametrize(("module", "name", "parameters"), list(released()))
def test_a_released_name_takes_its_released_arguments(module, name, parameters):
    owner = found = importlib.import_module(f"gate_fuzzing.{module}")
    for part in name.split("."):
        owner, found = found, getattr(found, part)
    if parameters is None:
        return
    signature = inspect.signature(found)
    if inspect.isclass(owner) and inspect.isfunction(found):
        signature = signature.replace(parameters=list(signature.parameters.values())[1:])
    positional, _, keywords = (re.findall(r"\w+=?", part) for part in parameters.partition("*"))
    names = [word.rstrip("=") for word in positional]
    assert list(signature.bind_partial(*names).arguments) == names
    signature.bind(**{word.rstrip("="): None for word in positional + keywords})
    signature.bind(**{word: None for word in positional + keywords if not word.endswith("=")})


def test_the_documented_use_of_the_local_gate(tmp_path):
    from gate_fuzzing.suites.gates.local import LocalGate, escape
    from gate_fuzzing.suites.gates.rules import Rule, parse_rule, render_rule

    path = "db/schema [v1].sql"
    rule = Rule("schema", frozen=(escape(path),))
    assert parse_rule("schema", render_rule(rule)) == rule
    with LocalGate(Repo(tmp_path, {path: "a\n"}).path) as gate:
        (finding,) = gate.check([rule], "HEAD", {path: ("100644", b"drop table a;")})
    assert (finding.rule, finding.path) == ("schema", path)


def test_the_documented_use_of_the_kernel_and_broker():
    from gate_fuzzing.suites.gates.trajectory import broker, decision, evidence, kernel, policy

    paid = []
    bank = broker.Broker(lambda request, key: paid.append((request.args, key)), {"pay": "dummy-key"})
    gate = kernel.Kernel(policy.load("stateful"), evidence.MemoryChain("demo"), bank.issuer)
    request = decision.Request.of("pay", {"to": "printer", "cents": 1200})
    bank.execute(gate.submit(request).token, request)
    assert paid == [({"to": "printer", "cents": 1200}, "dummy-key")]


def test_the_entry_points(tmp_path):
    def output(*words):
        argv = [sys.executable, "-m", *words]
        return subprocess.check_output(argv, cwd=tmp_path, env=environment(), text=True)

    (script,) = entry_points(group="console_scripts", name="gate-fuzzing")
    assert script.value == "gate_fuzzing.fuzz.cli:main"
    assert "--stdin" in output("gate_fuzzing", "replay", "--help")
    assert "gates" in json.loads(output("gate_fuzzing.suites.draft.schema"))["properties"]
