// What GenieACS gives a script, as far as ours use it. Declarations take effect at a commit or a read.
let declared = [];

function commit() {
  const failure = call_python("commit", declared);
  declared = [];
  if (failure) throw new Error(failure);
}

function declare(path, timestamps, values) {
  declared.push([path, timestamps || {}, values || {}]);
  const read = () => (commit(), call_python("read", path));
  return {
    get size() { return read().size; },
    get value() { return read().value; },
    get writable() { return read().writable; },
  };
}

Date.now = () => dukpy.now;
const result = new Function("args", `"use strict";${dukpy.script}`);
try {
  const value = result(dukpy.args);
  commit();
  ({ value });
} catch (error) {
  ({ error: error.message });
}
