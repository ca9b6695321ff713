# Lints the package, its tests and its scripts. The package must be installed.
library(cits)
library(testthat)
for (helper in Sys.glob("tests/testthat/helper-*.R")) source(helper)
found <- c(lintr::lint_package(), lintr::lint_dir("tools"), lintr::lint_dir("bench"))
for (lint in found) print(lint)
# R keeps the last of two definitions without a word.
defined <- unlist(lapply(Sys.glob("R/*.R"), function(file) {
  assignments <- Filter(function(call) is.call(call) && call[[1]] == "<-", as.list(parse(file)))
  lapply(assignments, function(call) format(call[[2]]))
}))
if (anyDuplicated(defined)) stop("defined twice: ", toString(defined[duplicated(defined)]))
quit(status = length(found) > 0)
