"""JUnit XML: one test for each operator and step."""

from xml.etree import ElementTree

from pulp_sim.findings.summary import Summary
from pulp_sim.report.checks import whose_kernels, why_incomplete
from pulp_sim.support.files import StrPath, write_atomically
from pulp_sim.support.text import printable


def write_junit(path: StrPath, summary: Summary) -> None:
    suite = ElementTree.Element("testsuite", name="pulp-sim", errors="0", time=f"{summary.seconds:.3f}")
    if tested := whose_kernels(summary):
        properties = ElementTree.SubElement(suite, "properties")
        ElementTree.SubElement(properties, "property", name="kernels", value=printable(tested))
    if reason := why_incomplete(summary):
        whole = ElementTree.SubElement(suite, "testcase", classname="pulp-sim", name="run")
        ElementTree.SubElement(whole, "error", message=printable(reason))
    for (op, step), tally in summary.tallies.items():
        test = ElementTree.SubElement(suite, "testcase", classname=op, name=step)
        if found := [
            f
            for f in summary.findings
            if any(
                each.case and (each.case.subject, each.case.step) == (op, step) for each in (f, *f.symptoms)
            )
        ]:
            failure = ElementTree.SubElement(
                test, "failure", type=found[0].kind, message=printable(found[0].message)
            )
            failure.text = "\n\n".join(map(str, found))
        elif summary.is_strict and tally.declines_an_ordinary_case:
            ElementTree.SubElement(
                test, "failure", type="unsupported", message=f"{tally.unsupported} unsupported cases"
            )
        elif not tally.cases:
            ElementTree.SubElement(
                test, "skipped" if summary.cases else "error", message="every case is unsupported"
            )
    for name, tag in ("tests", "."), ("failures", "failure"), ("skipped", "skipped"), ("errors", "error"):
        suite.set(name, str(len(suite.findall(f"testcase/{tag}"))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    write_atomically(path, ElementTree.tostring(root, "utf-8", xml_declaration=True))
