"""Compute the constants of Python modules from their syntax trees, without executing them.

The subset covers what builds tables: displays, arithmetic, comprehensions, imports, data classes
and small pure functions. Anything else evaluates to `UNKNOWN`.
"""

import ast
import copy
import operator
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


class _UnknownValue:
    def __bool__(self) -> bool:
        raise _UnsupportedError


class _UnsupportedError(Exception):
    """Raised for an expression outside the supported subset of Python."""


UNKNOWN: Any = _UnknownValue()
UNKNOWN_KEYS = "*"
"""A key that marks a dict into which an unknown mapping was unpacked."""

_ERRORS = (_UnsupportedError, ArithmeticError, LookupError, RecursionError, TypeError, ValueError)
_MAX_STEPS = 1_000_000
_MAX_LENGTH = 100_000
_MAX_FACTOR = 2**64
_BUILTINS: dict[str, Any] = {
    function.__name__: function for function in (dict, frozenset, list, set, sorted, tuple)
}
_METHODS: dict[type, tuple[str, ...]] = {
    dict: ("copy", "get", "items", "keys", "setdefault", "update", "values"),
    list: ("append", "copy"),
    str: ("endswith", "lower", "rstrip", "split", "startswith", "strip", "upper"),
}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}

Scope = dict[str, Any]


@dataclass
class EvaluatedInstance:
    """The result of calling a class: its arguments, by field name."""

    fields: dict[str, Any]


@dataclass
class _FunctionDefinition:
    module: ParsedModule
    node: ast.FunctionDef
    bound_arguments: tuple[Any, ...] = ()


@dataclass
class _ClassDefinition:
    module: ParsedModule
    node: ast.ClassDef


class SourceTree:
    """The modules under one import root."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.modules: dict[Path, ParsedModule] = {}
        """Every file that was asked for, whether or not it exists."""
        self.step_count = 0

    def load_file(self, file: Path) -> ParsedModule:
        if file not in self.modules:
            self.modules[file] = ParsedModule(self, file)
        return self.modules[file]

    def load_module(self, name: str, directory: Path | None = None) -> ParsedModule:
        path = (directory or self.root).joinpath(*name.split("."))
        if path.is_dir():
            return self.load_file(path / "__init__.py")
        return self.load_file(path.with_name(f"{path.name}.py"))


class ParsedModule:
    """A parsed Python source file, whose global names are evaluated on demand."""

    def __init__(self, tree: SourceTree, file: Path) -> None:
        self.tree = tree
        self.file = file
        self.syntax = _parse_file(file)
        self._values: Scope = {}

    def get_value(self, name: str) -> Any:
        """Return the last binding of the global `name` that can be evaluated, or `UNKNOWN`."""
        if name not in self._values:
            self._values[name] = UNKNOWN  # ends a cycle
            for statement in reversed(self.syntax.body):
                value = self._evaluate_binding(statement, name)
                if value is not UNKNOWN:
                    self._values[name] = value
                    break
        return self._values[name]

    def has_function(self, name: str) -> bool:
        functions = (node for node in self.syntax.body if isinstance(node, ast.FunctionDef))
        return any(function.name == name for function in functions)

    def get_class_values(self, name: str) -> Scope:
        """Return the attributes that the body of the class `name` assigns."""
        owner = self.get_value(name)
        if not isinstance(owner, _ClassDefinition):
            return {}
        assignments = filter(None, map(_split_assignment, owner.node.body))
        return {target: owner.module.evaluate_expression(value) for target, value in assignments}

    def call_function(self, name: str, *arguments: Any) -> Any:
        with suppress(*_ERRORS):
            return _evaluate_callable(self.get_value(name), list(arguments), {})
        return UNKNOWN

    def evaluate_expression(self, node: ast.expr, scope: Scope | None = None) -> Any:
        self.tree.step_count += 1
        if self.tree.step_count > _MAX_STEPS:
            return UNKNOWN
        try:
            return self._evaluate_node(node, scope or {})
        except _ERRORS:
            return UNKNOWN

    def _evaluate_binding(self, statement: ast.stmt, name: str) -> Any:
        match statement:
            case ast.FunctionDef() if statement.name == name:
                return _FunctionDefinition(self, statement)
            case ast.ClassDef() if statement.name == name:
                return _ClassDefinition(self, statement)
            case ast.ImportFrom(module, aliases, level):
                for alias in aliases:
                    if (alias.asname or alias.name) == name:
                        return self._import_name(module, alias.name, level)
        assignment = _split_assignment(statement)
        if assignment and assignment[0] == name:
            return self.evaluate_expression(assignment[1])
        return UNKNOWN

    def _import_name(self, module: str | None, name: str, level: int) -> Any:
        if level > len(self.file.parents):
            return UNKNOWN
        directory = self.file.parents[level - 1] if level else None
        if module is None:
            return self.tree.load_module(name, directory)
        return self.tree.load_module(module, directory).get_value(name)

    def _evaluate_node(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return scope[name] if name in scope else self.get_value(name)
            case ast.List(elements):
                return self._evaluate_elements(elements, scope)
            case ast.Tuple(elements):
                return tuple(self._evaluate_elements(elements, scope))
            case ast.Set(elements):
                return set(self._evaluate_elements(elements, scope))
            case ast.Dict():
                return self._evaluate_dict(node, scope)
            case ast.Attribute(owner, name):
                return _get_attribute(self.evaluate_expression(owner, scope), name)
            case ast.Subscript(container, index):
                return self.evaluate_expression(container, scope)[
                    self.evaluate_expression(index, scope)
                ]
            case ast.Call():
                return self._evaluate_call(node, scope)
        return self._evaluate_comprehension(node, scope)

    def _evaluate_comprehension(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]):
                return [
                    self.evaluate_expression(element, inner)
                    for inner in self._iterate_scopes(loop, scope)
                ]
            case ast.DictComp(key, ast.expr() as item, [loop]):
                scopes = self._iterate_scopes(loop, scope)
                return {
                    self.evaluate_expression(key, inner): self.evaluate_expression(item, inner)
                    for inner in scopes
                }
        return self._evaluate_operation(node, scope)

    def _evaluate_operation(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]):
                left_value = self.evaluate_expression(left, scope)
                right_value = self.evaluate_expression(right, scope)
                return _apply_operator(type(symbol), left_value, right_value)
            case ast.UnaryOp(ast.USub(), operand):
                return -self.evaluate_expression(operand, scope)
            case ast.UnaryOp(ast.Not(), operand):
                return not self.evaluate_expression(operand, scope)
            case ast.IfExp(test, body, alternative):
                return self.evaluate_expression(
                    body if self.evaluate_expression(test, scope) else alternative, scope
                )
            case ast.BoolOp(connective, [*first_operands, last_operand]):
                for operand in first_operands:
                    value = self.evaluate_expression(operand, scope)
                    if bool(value) == isinstance(connective, ast.Or):
                        return value
                return self.evaluate_expression(last_operand, scope)
            case ast.JoinedStr(parts):
                return _limit_length(
                    "".join(self.evaluate_expression(part, scope) for part in parts)
                )
            case ast.FormattedValue(inner, -1, None):
                return self.evaluate_expression(inner, scope)
        raise _UnsupportedError

    def _evaluate_elements(self, elements: list[ast.expr], scope: Scope) -> list[Any]:
        values: list[Any] = []
        for element in elements:
            if isinstance(element, ast.Starred):
                unpacked = self.evaluate_expression(element.value, scope)
                if unpacked is UNKNOWN:
                    values.append(UNKNOWN)
                else:
                    values.extend(unpacked)
            else:
                values.append(self.evaluate_expression(element, scope))
            _limit_length(values)
        return values

    def _evaluate_dict(self, node: ast.Dict, scope: Scope) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            value = self.evaluate_expression(value_node, scope)
            key = self.evaluate_expression(key_node, scope) if key_node else UNKNOWN
            if key is not UNKNOWN:
                result[key] = value
            elif key_node is None and isinstance(value, dict):
                result |= value
            else:
                result[UNKNOWN_KEYS] = UNKNOWN
        return result

    def _evaluate_call(self, node: ast.Call, scope: Scope) -> Any:
        arguments = self._evaluate_elements(node.args, scope)
        keywords: Scope = {}
        for keyword in node.keywords:
            value = self.evaluate_expression(keyword.value, scope)
            if keyword.arg:
                keywords[keyword.arg] = value
            else:
                keywords |= value
        match node.func:
            case ast.Name(name) if name in _BUILTINS:
                return _BUILTINS[name](*arguments, **keywords)
            case ast.Name("deepcopy") | ast.Attribute(ast.Name("copy"), "deepcopy" | "copy"):
                return copy.copy(arguments[0])
            case ast.Attribute() if ast.unparse(node.func) in ("os.getenv", "os.environ.get"):
                return arguments[1] if arguments[1:] else None  # as if the variable were unset
            case ast.Attribute(owner_node, name):
                owner = self.evaluate_expression(owner_node, scope)
                if name in _METHODS.get(type(owner), ()):
                    return getattr(owner, name)(*arguments, **keywords)
        return _evaluate_callable(self.evaluate_expression(node.func, scope), arguments, keywords)

    def _iterate_scopes(self, loop: ast.comprehension, scope: Scope) -> Iterator[Scope]:
        for item in list(self.evaluate_expression(loop.iter, scope)):
            if self.tree.step_count > _MAX_STEPS:
                raise _UnsupportedError
            inner = dict(scope)
            self._assign_target(loop.target, item, inner)
            if all(self.evaluate_expression(test, inner) for test in loop.ifs):
                yield inner

    def _assign_target(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                scope[name] = value
            case ast.Tuple(targets):
                for inner, item in zip(targets, value, strict=True):
                    self._assign_target(inner, item, scope)
            case ast.Subscript(container, index):
                self.evaluate_expression(container, scope)[
                    self.evaluate_expression(index, scope)
                ] = value
            case _:
                raise _UnsupportedError

    def run_statements(self, statements: list[ast.stmt], scope: Scope) -> Iterator[Any]:
        """Yield the value of each `return` that is reached. The caller takes the first."""
        for statement in statements:
            match statement:
                case ast.Return(ast.expr() as value):
                    yield self.evaluate_expression(value, scope)
                case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                    self._assign_target(target, self.evaluate_expression(value, scope), scope)
                case ast.If(test, body, alternative):
                    branch = body if self.evaluate_expression(test, scope) else alternative
                    yield from self.run_statements(branch, scope)
                case ast.Expr(value) if self.evaluate_expression(value, scope) is not UNKNOWN:
                    pass
                case _:
                    raise _UnsupportedError


def _parse_file(file: Path) -> ast.Module:
    """Return an empty module if `file` is missing, or is not valid in this version of Python."""
    with (
        suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.parse(file.read_bytes())
    return ast.Module([], [])


def _split_assignment(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign([ast.Name(name)], value):
            return name, value
        case ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
            return name, value
    return None


def _limit_length(value: Any) -> Any:
    if isinstance(value, str | bytes | list | tuple) and len(value) > _MAX_LENGTH:
        raise _UnsupportedError
    return value


def _apply_operator(symbol: type, left: Any, right: Any) -> Any:
    if left is UNKNOWN or right is UNKNOWN:
        raise _UnsupportedError
    if symbol is ast.Mult and max(abs(left), abs(right)) > _MAX_FACTOR:  # abs() rejects a sequence
        raise _UnsupportedError
    return _limit_length(_OPERATORS[symbol](left, right))


def _get_attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, EvaluatedInstance):
        return owner.fields[name]
    if isinstance(owner, ParsedModule):
        return owner.get_value(name)
    for base in _list_base_classes(owner):
        for statement in base.node.body:
            if isinstance(statement, ast.FunctionDef) and statement.name == name:
                return _FunctionDefinition(base.module, statement, (owner,))
            assignment = _split_assignment(statement)
            if assignment and assignment[0] == name:
                return base.module.evaluate_expression(assignment[1])
    raise _UnsupportedError


def _list_base_classes(owner: Any) -> Iterator[_ClassDefinition]:
    if isinstance(owner, _ClassDefinition):
        yield owner
        for base in owner.node.bases:
            yield from _list_base_classes(owner.module.evaluate_expression(base))


def _evaluate_callable(callee: Any, arguments: list[Any], keywords: Scope) -> Any:
    if isinstance(callee, _ClassDefinition):
        annotated = (node for node in callee.node.body if isinstance(node, ast.AnnAssign))
        field_names = (ast.unparse(node.target) for node in annotated)
        return EvaluatedInstance(dict(zip(field_names, arguments, strict=False)) | keywords)
    if not isinstance(callee, _FunctionDefinition):
        raise _UnsupportedError
    scope = _bind_arguments(callee, [*callee.bound_arguments, *arguments], keywords)
    return next(callee.module.run_statements(callee.node.body, scope), None)


def _bind_arguments(function: _FunctionDefinition, arguments: list[Any], keywords: Scope) -> Scope:
    signature = function.node.args
    positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    keyword_only = [parameter.arg for parameter in signature.kwonlyargs]
    defaults = [
        *zip(reversed(positional), reversed(signature.defaults), strict=False),
        *zip(keyword_only, signature.kw_defaults, strict=True),
    ]
    scope = {name: function.module.evaluate_expression(node) for name, node in defaults if node}
    scope |= zip(positional, arguments, strict=False)
    remaining = dict(keywords)
    for name in keywords.keys() & {*positional, *keyword_only}:
        scope[name] = remaining.pop(name)
    if signature.vararg:
        scope[signature.vararg.arg] = tuple(arguments[len(positional) :])
    if signature.kwarg:
        scope[signature.kwarg.arg] = remaining
    return scope
