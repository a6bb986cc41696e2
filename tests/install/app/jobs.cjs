const { currentTask } = require("@threadpool/executor");

exports.threadName = () => currentTask().threadName;
