x <- chain_series(400)
# A clock brings means of its own, which move a weight a little.
timeless <- setdiff(nuisance_kinds, "cycles")
clean <- as.data.frame(cits(x, 2, nuisance = timeless))
expect_clean <- function(input, ...) {
  found <- suppressMessages(cits(input, 2, ..., nuisance = timeless))
  testthat::expect_equal(as.data.frame(found), clean, tolerance = 1e-5)
}

test_that("every container gives the same graph and is left unchanged", {
  for (name in c("tibble", "data.table", "xts")) skip_if_not_installed(name)
  days <- as.Date("2020-01-01") + 0:399
  inputs <- list(
    as.data.frame(x), tibble::as_tibble(x), data.table::as.data.table(x), ts(x, frequency = 12),
    zoo::zoo(x, days), xts::xts(x, days), as.list(as.data.frame(x)), list(x),
    zoo::zoo(x, zoo::as.yearmon(2000 + 0:399 / 12))
  )
  for (input in inputs) {
    before <- serialize(input, NULL)
    expect_clean(input)
    expect_identical(serialize(input, NULL), before)
  }
  whole <- data.frame(a = as.integer(10 * x[, 1]), b = x[, 2] > 0)
  expect_identical(cits(whole, 1), cits(sapply(whole, as.double), 1))
})

test_that("scale, offset and column order do not matter", {
  for (changed in list(x * 1e-8, x * 1e8, x + 1e9, x * 1e-200, x * 1e200)) expect_clean(changed)
  reversed <- as.data.frame(cits(x[, 4:1], 2, nuisance = timeless))
  expect_equal(reversed[order(reversed$from, reversed$to), ], clean, ignore_attr = TRUE)
})

test_that("trials pool the same way in every form, and no window crosses them", {
  trial <- rep(1:4, each = 100)
  pooled <- cits(x, 2, trial = trial)
  expect_identical(nobs(pooled), 392L)
  parts <- lapply(1:4, function(i) x[trial == i, ])
  expect_identical(cits(parts, 2), pooled)
  expect_identical(cits(simplify2array(parts), 2), pooled)
  labelled <- pooled
  labelled$data$trial_labels <- letters[1:4]
  expect_identical(cits(data.frame(x, run = letters[trial]), 2, trial = "run"), labelled)
  expect_identical(quiet_cits(x[order(rep(1:100, 4)), ], 2, trial = rep(1:4, 100))$edges, pooled$edges)
  expect_identical(cits(x, 2, trial = c(1, 2, 1, 2)[trial]), pooled)
  expect_message(expect_identical(cits(data.frame(trial, x), 2), pooled), "marks the trials")
  expect_identical(nobs(cits(list(x[1:300, ], x[301:302, ], x[303:400, 4:1]), 2)), 394L)
  expect_cits_error(cits(list(x, x[, 1:3]), 2), "shape", "differ in \"d\"")
})

test_that("calendars count as regular, and rows are sorted", {
  days <- as.Date("2020-01-01") + 0:599
  hours <- as.POSIXct("2021-10-25", tz = "Europe/Berlin") + 3600 * 0:399
  indices <- list(
    days[1:400], format(days[1:400]), factor(format(days[1:400])),
    days[!format(days, "%u") %in% 6:7][1:400],
    seq(days[1], by = "month", length.out = 400) - 1,
    format(seq(days[1], by = "month", length.out = 400), "%Y-%m"),
    seq(days[1], by = "year", length.out = 400), seq(hours[1], by = "DSTday", length.out = 400),
    hours, format(hours, "%Y-%m-%dT%H:%M:%S%z")
  )
  shuffled <- sample(400)
  for (index in indices) expect_clean(data.frame(when = index, x)[shuffled, ])
  expect_clean(data.frame(when = format(hours), x))
  expect_clean(x[shuffled, ], time = round(shuffled / 30, 3))
  expect_clean(data.frame(x, date = as.numeric(format(days[1:400], "%Y%m%d"))))
})

test_that("a gap in time ends a segment, like an empty row", {
  holed <- replace(x, row(x) %in% 200:204, NA)
  fit <- cits(x[-(200:204), ], 2, time = (1:400)[-(200:204)])
  expect_identical(nobs(fit), 391L)
  expect_identical(nobs(cits(holed, 2)), 391L)
  expect_equal(as.data.frame(cits(holed, 2))[1:4], as.data.frame(fit)[1:4], tolerance = 1e-4)
})

test_that("bad times are errors that name the row", {
  expect_cits_error(cits(x, 2, time = c(1:9, 9, 11:400)), "time", "duplicate.*9 and 10")
  expect_cits_error(cits(x, 2, time = c(1:9, 9.2, 10:399)), "time", "irregular: row 10.*step")
  expect_cits_error(cits(x, 2, time = cumsum(runif(400, 0.5, 1.5))), "time", "irregular")
  expect_cits_error(cits(x, 2, time = c(1:9, NA, 11:400)), "time", "row 10")
  expect_cits_error(cits(x, 2, time = 1:3), "argument", "time")
  expect_cits_error(cits(data.frame(x, left = 400:1), 2), "time", "counts down")
})

test_that("counters are not variables", {
  expect_message(cits(data.frame(X = 1:400, x), 2), "X", class = "cits_message_counter")
  expect_clean(data.frame(X = 1:400, x))
  expect_clean(data.frame(X = sample(400), x))
  expect_clean(data.frame(year = 1601:2000, x)[400:1, ])
  expect_clean(data.frame(year = 1990 + 0:399 %/% 12, month = 1 + 0:399 %% 12, x))
  growing <- data.frame(x, total = cumsum(1 + rpois(400, 5)), on = rep(0:1, each = 20, times = 10))
  expect_identical(quiet_cits(growing, 2)$variables, names(growing))
})

test_that("scattered gaps and a nearly empty column leave a useful graph", {
  set.seed(1)
  wide <- cbind(chain_series(800), replicate(46, ar_series(800, 0.5)))
  wide[runif(length(wide)) < 0.05] <- NA
  wide[-(1:40), 50] <- NA
  fit <- quiet_cits(wide, 2)
  expect_true(all(chain_edges %in% cross_keys(fit)))
  expect_lte(length(cross_keys(fit)), 3)
  expect_gt(nobs(fit), 600)
})

test_that("text is an error that shows the value and the likely mistake", {
  with_text <- function(text) cits(data.frame(x, e = text), 2, "fisher_z")
  numbers <- format(x[, 1])
  expect_cits_error(with_text(chartr(".", ",", numbers)), "text", "row 1 .*decimal comma")
  expect_cits_error(with_text(replace(numbers, 70, "n/a")), "text", "row 70 holds \"n/a\".*na.strings")
  expect_cits_error(with_text(replace(numbers, 1, "m3/s")), "text", "title row")
  expect_cits_error(with_text(paste(numbers, numbers, sep = ";")), "text", "semicolons")
  expect_cits_error(with_text("01/02/2024"), "text", "as.Date")
  expect_cits_error(with_text("{oops}"), "text", "[{]oops[}]")
  expect_cits_error(with_text(factor(x[, 1] > 0)), "column", "factor")
  expect_cits_error(cits(replace(x, 405, "?"), 2), "text", "b .*row 5")
  expect_cits_error(cits(replace(x, 405, -Inf), 2), "infinite", "b .*row 5")
})

test_that("constant and empty columns become isolated nodes", {
  padded <- data.frame(flat = 3, x, empty = NA)
  expect_warning(fit <- cits(padded, 2), "flat.*empty", class = "cits_warning_constant")
  expect_equal(as.data.frame(fit), clean)
  expect_identical(dim(as.matrix(fit)), c(6L, 6L))
  all <- as.data.frame(fit, all = TRUE)
  expect_true(all(all$status[all$from == "flat" | all$to == "empty"] == "untestable"))
  expect_identical(separating_set(fit, "a", "c", 1), separating_set(cits(x, 2), "a", "c", 1))
})

test_that("copies and collinear columns give a defined result and a warning", {
  for (search in c("stepwise", "exhaustive")) {
    run <- function(...) {
      warnings <- capture_warnings(fit <- cits(cbind(x[, 1:2], ...), 1, search = search))
      expect_match(warnings, "copy")
      expect_false(anyNA(as.data.frame(fit)))
      expect_false(any(is.nan(as.matrix(as.data.frame(fit, all = TRUE)[4:7]))))
      cross_keys(fit)
    }
    run(copy = x[, "a"])
    expect_true("b copy 1" %in% run(copy = c(0, x[-400, "b"])))
  }
  twins <- cbind(x, twin = x[, "a"])
  expect_identical(edge_keys(quiet_cits(twins, 2)), edge_keys(quiet_cits(twins[, 5:1], 2)))
})

test_that("a test that cannot be computed is flagged", {
  sparse <- cbind(x, e = replace(rnorm(400), -c(100, 200), NA))
  expect_warning(fit <- cits(sparse, 2), class = "cits_warning_untestable")
  all <- as.data.frame(fit, all = TRUE)
  expect_true(all(all$status[all$to == "e" & all$lag > 0] == "untestable"))
  expect_message(expect_null(separating_set(fit, "a", "e")), "could not be tested")
})

test_that("wrong shapes and names are errors that say what to do", {
  expect_identical(cits(unname(x), 2)$variables, paste0("V", 1:4))
  expect_cits_error(cits(cbind(x, a = 1), 2), "names", "duplicate")
  expect_cits_error(cits(t(x), 2), "shape", "t\\(x\\)")
  expect_cits_error(cits(x[1:12, ], 3), "rows", "at least 16")
  for (input in list(NULL, list(), x[0, ], mean, "data.csv")) expect_cits_error(cits(input), "shape")
})
