"""The Khronos glTF validator, from the folder that ESPER_RIG_VALIDATOR names."""

import json
import os
import subprocess

import pytest

FOLDER = os.environ.get("ESPER_RIG_VALIDATOR")
needs_validator = pytest.mark.skipif(not FOLDER, reason="ESPER_RIG_VALIDATOR is not set")

SCRIPT = """
const validator = require("gltf-validator"), fs = require("fs");
(async () => {
  const errors = [];
  for (const file of process.argv.slice(1)) {
    const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(file)), {maxIssues: 0});
    for (const m of report.issues.messages) if (m.severity === 0) errors.push([file, m.code, m.pointer]);
  }
  console.log(JSON.stringify(errors.slice(0, 50)));
})();
"""


def errors_in(*files):
    command = ["node", "-e", SCRIPT, *map(str, files)]
    return json.loads(subprocess.run(command, cwd=FOLDER, capture_output=True, check=True).stdout)
