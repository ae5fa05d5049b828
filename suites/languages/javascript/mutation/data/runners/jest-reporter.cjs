// Takes the place of the project's reporters, which would print and write files on every run.
'use strict';
module.exports = class Quiet {};
