# Lints the package, its tests and its scripts. The package must be installed.
library(cits)
library(testthat)
for (helper in Sys.glob("tests/testthat/helper-*.R")) source(helper)
found <- c(lintr::lint_package(), lintr::lint_dir("tools"), lintr::lint_dir("bench"))
for (lint in found) print(lint)
quit(status = length(found) > 0)
