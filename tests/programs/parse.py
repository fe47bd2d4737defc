"""Keeps Python busy in ast, json and re. The argument is the number of rounds."""
import ast
import inspect
import json
import re
import sys
import typing

source = inspect.getsource(typing)
for _ in range(int(sys.argv[1])):
    words = re.findall(r"\w+", ast.dump(ast.parse(source)))
    json.loads(json.dumps(words))
