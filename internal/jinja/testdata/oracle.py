"""Renders templates with Jinja2. Reads {"scope", "templates"} as JSON; prints a text for each, or null for an error."""

import json
import sys
import warnings

import jinja2
from jinja2.exceptions import UndefinedError


class Unset(jinja2.ChainableUndefined, jinja2.StrictUndefined):
    """An unset name is an error wherever it is used, but the first or last item of an empty list counts as false."""

    def __bool__(self):
        if str(self._undefined_hint).startswith(("No first item", "No last item")):
            return False
        raise UndefinedError(self._undefined_message)


def main():
    warnings.simplefilter("ignore")
    environment = jinja2.Environment(
        undefined=Unset, keep_trailing_newline=True, extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"]
    )
    unoptimized = environment.overlay(optimized=False)
    request = json.load(sys.stdin)
    results = []
    for template in request["templates"]:
        try:
            try:
                compiled = environment.from_string(template)
            except UndefinedError:  # the optimizer computes constants even in a branch that is not taken
                compiled = unoptimized.from_string(template)
            results.append(compiled.render(json.loads(request["scope"])))
        except Exception:
            results.append(None)
    json.dump(results, sys.stdout)


main()
