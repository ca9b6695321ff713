# Runs the tests against the installed package. An argument picks test files by a pattern.
Sys.setenv(NOT_CRAN = "true")
results <- as.data.frame(testthat::test_dir(
  "tests/testthat",
  filter = if (length(commandArgs(TRUE))) commandArgs(TRUE)[1], package = "cits",
  load_package = "installed", reporter = "summary", stop_on_failure = FALSE
))
failed <- results$failed > 0 | results$error
cat(sprintf("%d passed, %d failed, %d skipped\n", sum(!failed & !results$skipped), sum(failed), sum(results$skipped)))
quit(status = any(failed))
