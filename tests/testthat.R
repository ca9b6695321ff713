library(testthat)
library(cits)

test_check("cits")
