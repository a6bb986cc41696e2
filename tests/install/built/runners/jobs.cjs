const { currentTask } = require("@threadpool/executor");

exports.threadName = () => currentTask().threadName;
exports.echo = (value) => value;
exports.fail = () => JSON.parse("{");
