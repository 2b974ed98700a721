// What GenieACS gives a script, as far as ours use it. Declarations take effect at a commit or a read.
let declared = [];

function commit() {
  const failure = declared.length && call_python("commit", declared);
  declared = [];
  if (failure) throw new Error(failure);
}

function declare(path, timestamps, values) {
  declared.push([path, timestamps || {}, values || {}]);
  const matches = () => (commit(), call_python("read", path));
  return {
    get size() { return matches().length; },
    get value() { return (matches()[0] || {}).value; },
    get writable() { return (matches()[0] || {}).writable; },
    [Symbol.iterator]: () => matches()[Symbol.iterator](),
  };
}

Date.now = () => dukpy.now;
const result = new Function("args", `"use strict";${dukpy.script}`);
try {
  const value = result(dukpy.args);
  commit();
  ({ value });
} catch (error) {
  ({ error: { code: `script.${error.name}`, message: error.message } });
}
