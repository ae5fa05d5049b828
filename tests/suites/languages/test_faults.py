"""Small faults in source code."""

import ast

from gate_fuzzing.suites.languages import language_of
from gate_fuzzing.suites.languages.faults import faults
from hypothesis import given
from hypothesis import strategies as st


def expressions(operators):
    def join(inner):
        return st.builds("({} {} {})".format, inner, st.sampled_from(operators), inner)

    return st.recursive(st.sampled_from(["a", "1", "'+ é'", "f(a)"]), join, max_leaves=6)


@given(expressions(["+", "-", "*", "//", "==", "<", "and", "or", "is not", "in"]))
def test_a_python_fault_is_valid_python_and_another_program(expression):
    data = f"X = 1 + 2\n\n\ndef f(a):\n    # a + b\n    return {expression}\n".encode()
    found = list(faults("a.py", data))
    assert found
    for fault in found:
        assert ast.dump(ast.parse(fault.applied(data))) != ast.dump(ast.parse(data))
        assert (fault.line, fault.function) == (5, "f")
        assert data[slice(*fault.value)].decode() == expression


@given(expressions(["+", "%", "===", "<=", "&&", "||"]), st.sampled_from(["a.js", "a.ts", "a.tsx"]))
def test_a_javascript_fault_still_parses(expression, path):
    data = f"exports.f = (a) => {{\n  return {expression};\n}};\n".encode()
    found = list(faults(path, data))
    assert found
    assert all(
        language_of(path).parse(path, fault.applied(data)) and fault.function == "f" for fault in found
    )


FUNCTIONS = {
    "a.py": b"# %s\ndef f(a):\n    return a %s 1\n",
    "a.ts": b"// %s\nfunction f(a: number) {\n  return a %s 1;\n}\n",
    "a.go": b"// %s\nfunc f(a int) any {\n\treturn a %s 1\n}\n",
}


@given(st.sampled_from(list(FUNCTIONS)), st.text("aé語"), st.sampled_from([b"+", b"-", b"*", b"<", b"=="]))
def test_the_one_operator_of_a_function_is_found_and_changed(path, comment, operator):
    data = FUNCTIONS[path] % (comment.encode(), operator)
    [fault] = faults(path, data)
    assert (data[fault.start : fault.end], fault.line) == (operator, 2)
    assert fault.applied(data) == FUNCTIONS[path] % (comment.encode(), fault.new.encode()) != data


def test_a_loop_condition_is_left_alone():
    assert list(faults("a.py", b"def f(n):\n    while n > 0:\n        n = n - 1\n")) == []
