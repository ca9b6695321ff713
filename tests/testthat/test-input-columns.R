n <- 240
d <- marked_rows(n)
holes <- c(7, 50, 51, 200)

test_that("durations, ranks and doses are variables, and variables overrides every guess", {
  measured <- cbind(
    d, wait = as.difftime(sample(n), units = "mins"), rank = sample(n), dose = rep(1:20, each = 12),
    taper = rep(20:1, each = 12), time = rexp(n), hour = sample(0:23, n, TRUE), day = rep(0:1, each = 12)
  )
  series <- read_series(measured)
  expect_identical(series$values, unname(data.matrix(measured)))
  expect_identical(series$variables, names(measured))
  expect_identical(read_series(unname(sapply(d, rank)))$variables, c("V1", "V2"))

  guessed <- cbind(d, year = 1701:1940, left = n:1, trial = rep(1:2, each = n / 2), id = rep(1:4, each = 60))
  series <- expect_silent(as_series(guessed, variables = rev(names(guessed))))
  expect_identical(series$variables, rev(names(guessed)))
  expect_identical(series$age, 1:n - 1L)
  expect_identical(series$notes, character())
  expect_identical(read_series(cbind(guessed, note = "text")[n:1, ], variables = 1:2)$source_row, c(120:1, n:121))
  expect_cits_error(as_series(guessed, variables = "z"), "argument", "\"z\", which is not a column")
  expect_cits_error(as_series(guessed, variables = 1:3, time = "year"), "argument", "both")
})

test_that("a column of labels needs its role", {
  for (id in list(rep(1:4, each = 60), rep(c("p", "q", "r"), 80))) {
    expect_cits_error(as_series(cbind(d, subject = id), symbols = "any"), "column", "subject.*`trial`")
  }
  sites <- cbind(d, site = rep(c("north", "south"), each = 120), run = rep(1:4, each = 60))
  expect_cits_error(as_series(sites, symbols = "any"), "column", "site")
  expect_identical(read_series(sites, trial = "run")$variables, c("a", "b"))
})

test_that("a time column that starts again in each trial shows its gaps", {
  series <- read_series(cbind(d, trial = rep(1:2, each = 120), t = c(1:60, 71:130)))
  expect_identical(series$age, rep(0:59, 4))
  expect_identical(series$variables, c("a", "b"))
})

test_that("fill values are missing, in variables, covariates and loose vectors", {
  single <- function(x) readBin(writeBin(x, raw(), size = 4), "double", size = 4)
  codes <- list(
    -999, 9999, -32768, 65535, 9.969209968386869e36, -3.4028235e38, single(-999.9), c(-999, -9999), c(-99, 999)
  )
  holed <- replace(d$b, holes, NA)
  for (code in codes) {
    coded <- transform(d, b = replace(b, holes, code))
    expect_message(series <- as_series(coded), "4 values of b", class = "cits_message_missing")
    expect_identical(series_column(series, "b"), holed)
    expect_identical(read_series(coded, covariates = "b")$covariates[, 1], holed)
    expect_identical(series_column(read_series(coded, missing = NA), "b"), coded$b)
    expect_identical(suppressMessages(transfer_entropy(d$a, coded$b)), transfer_entropy(d$a, holed))
    expect_identical(suppressMessages(encode_series(coded$b)), encode_series(holed))
  }
  masked <- function(values, ...) which(is.na(series_column(read_series(cbind(d, v = values), ...), "v")))
  expect_equal(masked(replace(5000 * runif(n), holes, -999)), holes)
  expect_equal(masked(replace(sample(5, n, TRUE), holes, 98:99), symbols = TRUE, variables = "v"), holes)
  expect_equal(masked(replace(d$b, c(holes, 9), c(-1, -1, 0, 0, -999)), missing = c(-1, 0)), holes)
  expect_equal(masked(replace(format(d$b), holes, "n/a"), missing = "n/a"), holes)
  expect_cits_error(masked(replace(runif(n, 0, 360), holes, 999)), "missing", "v holds 999 in row 7.*`missing`")
})

test_that("real extremes are data", {
  extremes <- list(
    sample(c(799, 849, 999), n, TRUE), replace(rexp(n), holes, 1e6), replace(d$b, 9, -80), rep(c(0, 0, 999), 80),
    pmin(pmax(round(30000 * d$b), -32768), 32767)
  )
  for (values in extremes) expect_identical(series_column(expect_silent(as_series(cbind(d, v = values))), "v"), values)
})

test_that("declared missing values are missing", {
  skip_if_not_installed("haven")
  coded <- replace(d$b, holes, 7:8)
  for (b in list(haven::labelled_spss(coded, na_values = 7:8 + 0), haven::labelled_spss(coded, na_range = c(7, Inf)))) {
    table <- list2DF(list(a = d$a, b = b))
    expect_message(series <- as_series(table), class = "cits_message_missing")
    expect_equal(which(is.na(series$values[, 2])), holes)
    expect_equal(which(is.na(read_series(d, covariates = b)$covariates)), holes)
    expect_equal(which(is.na(read_series(list(table, table))$values[, 2])), c(holes, n + holes))
  }
})

test_that("beside numbers, categories are coded and reading mistakes are refused", {
  read <- function(v) read_series(cbind(d, v), symbols = "any")
  words <- sample(c("none", "mild", "severe"), n, TRUE)
  series <- read(replace(words, holes, ""))
  expect_identical(series$levels$v[series_column(series, "v")], replace(words, holes, NA))
  expect_identical(series$nominal, c(FALSE, FALSE, TRUE))
  for (levels in list(1:12, c(1, 2, -999), cut(d$b, 3), c("0", "1", "2+"))) {
    v <- factor(rep_len(levels, n))
    expect_identical(series_column(read(v), "v"), as.double(v))
  }
  few <- sample(c(1.5, 2, 2.5), n, TRUE)
  mistakes <- list(
    "decimal comma" = chartr(".", ",", few), "na.strings" = replace(few, 70, "n/a"),
    "title row" = replace(few, 1, "kg"),
    "as.Date" = sample(c("01/02/2024", "02/02/2024"), n, TRUE), "semicolons" = paste(few, few, sep = ";"),
    "`trial`" = paste0("row", 1:n), "as.numeric" = as.character(d$b), "other signs" = paste0(few, "%")
  )
  for (advice in names(mistakes)) {
    expect_cits_error(read(mistakes[[advice]]), "text", advice)
    expect_cits_error(read(factor(mistakes[[advice]])), "text", advice)
  }
  expect_cits_error(as_series(d, covariates = chartr(".", ",", few)), "text", "decimal comma")
})

test_that("names and words in any encoding are text", {
  skip_if_not(l10n_info()[["UTF-8"]])
  unmarked <- rawToChar(as.raw(c(0x70, 0xc3, 0xa9)))
  invalid <- rawToChar(as.raw(c(0x70, 0xe9)))
  expect_identical(cits(setNames(d, c(unmarked, invalid)), 1)$variables, c("p\u00e9", "p<e9>"))
  expect_identical(read_series(setNames(d, c(unmarked, invalid)), variables = invalid)$variables, "p<e9>")
  words <- read_series(cbind(d, v = c(unmarked, invalid)), symbols = "any")
  expect_setequal(words$levels$v, c("p\u00e9", "p<e9>"))
  expect_named(bin_spikes(1:2, c(unmarked, "q"), 1), c("p\u00e9", "q"))
})

test_that("groups that come and go are segments of one recording", {
  set.seed(1)
  state <- sample(c("rest", "run"), n, TRUE)
  for (time in list(NULL, as.Date("2020-01-01") + 1:n)) {
    series <- read_series(d, by = state, time = time)
    expect_identical(series$trial, rep(1L, n))
    expect_identical(series$time, 1:n - 1)
    expect_identical(series$age, sequence(rle(state)$lengths, from = 0L))
  }
  x <- chain_series(4000)
  group <- sample(3, 4000, TRUE)
  rows <- which(group[-1] == 2 & group[-4000] == 2) + 1
  direct <- coef(lm(x[rows, "b"] ~ x[rows - 1, c("a", "b")]))[[2]]
  expect_equal(coef(cits_by(x[, 1:2], group, tau = 1)[["2"]])["a", "b", 1], direct, tolerance = 0.05)
})

test_that("groups whose times clash are recordings, and several columns group together", {
  panel <- cbind(d, sex = factor(c("m", "f"), c("m", "f", "x")), dose = rep(c(10L, 10L, 5L, 5L), 60))
  for (time in list(list(t = rep(1:60, each = 4)), list(on = as.Date("2020-01-01") + rep(1:60, each = 4)))) {
    series <- read_series(cbind(panel, time), by = c("sex", "dose"))
    expect_identical(series$age, rep(0:59, 4))
    expect_identical(series$variables, c("a", "b"))
    expect_identical(levels(series$group), c("m.10", "m.5", "f.10", "f.5"))
    expect_equal(series$group_table[series$group, ], panel[series$source_row, 3:4], ignore_attr = "row.names")
  }
})

test_that("a plain matrix is not copied", {
  skip_if_not(capabilities("profmem"))
  x <- as.matrix(d)
  expect_identical(tracemem(as_series(x)$values), tracemem(x))
})

test_that("integers with many values are measurements", {
  counts <- as.integer(round(100 * d$b))
  expect_identical(transfer_entropy(counts, d$a), transfer_entropy(as.double(counts), d$a))
  expect_equal(transfer_entropy(counts, d$a), direct_entropy(encode_series(counts), encode_series(d$a)))
  codes <- encode_series(d$b, 30)
  expect_equal(mutual_information(codes, codes, symbols = 30), log2(30))
  expect_message(mutual_information(codes, d$a), class = "cits_message_symbols")
})

test_that("a single value is cut at the given breaks", {
  expect_identical(encode_series(c(5, NA), breaks = c(0, 3)), c(3L, NA))
})
