slow <- function(input, memory = 0.8) as.numeric(stats::filter(input, memory, "recursive"))

# b follows a by 0.5, and the others are unrelated.
pair_among <- function(n, p = 3, seed = 1) {
  set.seed(seed)
  shocks <- matrix(rnorm(n * p), n, dimnames = list(NULL, letters[seq_len(p)]))
  x <- as.data.frame(apply(shocks, 2, slow, 0.5))
  x$b <- x$b + slow(0.5 * c(0, x$a[-n]), 0.5)
  x
}

masked_rows <- function(values, ...) {
  which(is.na(series_column(read_series(data.frame(values, other = rnorm(length(values))), ...), "values")))
}

test_that("interpolated and carried values are missing", {
  set.seed(1)
  values <- 20 + slow(rnorm(601), 0.95)
  gaps <- list(
    which(1:601 %% 7 %in% 3:4), c(outer(0:9, seq(40, 560, 40), "+")), setdiff(1:601, seq(1, 601, 6)), 200:249,
    c(50:54, 400:403)
  )
  fill <- function(gap, method) stats::approx(seq_along(values)[-gap], values[-gap], seq_along(values), method)$y
  # A measured value may fall on the line too.
  expect_masked <- function(filled, gap) {
    expect_lte(sum(xor(1:601 %in% masked_rows(filled), 1:601 %in% gap)), 2)
  }
  for (digits in c(15, 4)) {
    for (gap in gaps) expect_masked(round(fill(gap, "linear"), digits), gap)
    for (gap in gaps[1:2]) expect_masked(round(fill(gap, "constant"), digits), gap)
  }
  filled <- fill(gaps[[5]], "linear")
  expect_length(masked_rows(filled, missing = NA), 0)
  expect_message(fit <- cits(data.frame(filled, other = rnorm(601)), 1), class = "cits_message_missing")
  expect_output(print(fit), "9 values of filled, interpolated or carried forward")
})

test_that("a weekly price and a freeze stay data, and a freeze is no window of its own equation", {
  set.seed(1)
  price <- rep(round(5 + 0.3 * slow(rnorm(144)), 2), each = 7)
  x <- data.frame(price, sales = rnorm(1008) - 2 * c(5, price[-1008]))
  expect_message(fit <- cits(x), "Kept as data: 86[0-9] repeated values of price", class = "cits_message_held")
  expect_equal(coef(fit)["price", "sales", 1], -2, tolerance = 0.1)

  x <- pair_among(400)
  x$b[201:300] <- x$b[200]
  fit <- quietly(cits(x, 1))
  expect_false(anyNA(fit$data$values))
  free <- lm(b ~ shifted(a) + shifted(b), x, subset = -(201:301))
  expect_equal(coef(fit)["a", "b", 1], coef(free)[[2]], tolerance = 0.03)
})

test_that("copied weekends are missing even in coarse data", {
  x <- round(pair_among(500), 1)
  rows <- rep(1:500, rep(c(1, 1, 1, 1, 3), 100))
  series <- read_series(x[rows, ])
  expect_gt(mean(is.na(series$values[duplicated(rows), ])), 0.95)
  expect_false(anyNA(series$values[!duplicated(rows), ]))
})

test_that("real plateaus and ramps stay data", {
  set.seed(2)
  n <- 1000
  real <- list(
    valve = rep(runif(50), each = 20), set_point = rep(runif(100), rpois(100, 20) + 1)[1:n],
    ramps = stats::approx(1:100 * 10, rep(runif(50), each = 2), 1:n, rule = 2)$y, triangle = abs(1:n %% 40 - 20) * 0.37,
    rain = round(pmax(slow(rnorm(n)), 0)^2, 1), clipped = pmin(slow(rnorm(n)), 0.3), sine = round(sin(1:n / 40), 3),
    river = signif(exp(slow(rnorm(n), 0.98) / 3), 2), converter = 0.488281 * round(slow(3 * rnorm(n))),
    tank = 50 + cumsum(rnorm(n) * (slow(rnorm(n), 0.9) > 0)), gauge = cumsum(pmax(slow(rnorm(n)), 0))
  )
  for (name in names(real)) expect_identical(masked_rows(real[[name]]), integer(), label = name)
})

test_that("a reset begins a segment, and a fall that is no reset does not", {
  x <- pair_among(400)
  run <- cumsum(1:400 %in% c(120, 300))
  x$a <- stats::ave(20 + x$a, run, FUN = cumsum)
  expect_message(series <- as_series(x), "2 resets of a", class = "cits_message_reset")
  expect_identical(which(series$age == 0), c(1L, 120L, 300L))
  x$a <- cumsum(replace(runif(400), 200, -3))
  expect_identical(which(read_series(x)$age == 0), 1L)
})

test_that("a total leaves the graph as it is without it", {
  x <- pair_among(400, 4)
  for (digits in c(15, 2)) {
    whole <- round(cbind(mean = rowMeans(x), x, total = x$a + x$b + x$c), digits)
    fit <- suppressMessages(cits(whole, 1))
    expect_setequal(fit$data$totals, c("mean", "total"))
    expect_equal(as.data.frame(fit), as.data.frame(cits(whole[names(x)], 1)))
  }
  expect_output(print(fit), "total is a linear function of a, b, and c")
  expect_null(read_series(transform(x, total = a + b + rnorm(400, sd = 0.05)))$totals)
  expect_null(read_series(round(x + 1e3 * sin(1:400 / 50), 2))$totals)
})

test_that("a difference leaves the model, and its parts keep their edges", {
  x <- pair_among(500)
  fit <- quietly(cits(transform(x, margin = a - c), 1))
  expect_identical(fit$data$totals, "margin")
  expect_equal(as.data.frame(fit), as.data.frame(cits(x, 1)))
})

test_that("a fixed sum is no regime and no shared shock, and hides no root cause", {
  x <- pair_among(500, 5)
  x$d[450:460] <- x$d[450:460] + 6
  x <- x - rowMeans(x)
  fit <- quietly(cits(x[1:400, ]))
  expect_length(quietly(cits_regimes(x[1:400, ], tau = 1)), 1)
  expect_false("(shared)" %in% variance_decomposition(fit)$from)
  causes <- quietly(root_causes(fit, x[401:500, ]))
  expect_identical(causes$variable[1], "d")
  expect_lt(causes$p_adjusted[1], 0.01)
})

test_that("rows that end in a separator are refused", {
  lines <- c("day,a,b,c", do.call(paste, c(list(as.Date("2020-01-01") + 1:100), pair_among(100), "", sep = ",")))
  expect_error(cits(read.csv(text = lines)), "end in a comma", class = "cits_error_names")
  expect_identical(quietly(cits(read.csv(text = c("day,a,b,c,", lines[-1]))))$variables[1:3], c("a", "b", "c"))
})

test_that("visits that thin out need a step, and random gaps do not", {
  x <- cbind(id = rep(1:40, each = 6), month = c(0, 1, 3, 6, 9, 12), pair_among(240))
  expect_error(cits(x, time = "month", trial = "id"), "row 4 follows after 3 times.*step", class = "cits_error_time")
  expect_identical(sum(read_series(x, time = "month", trial = "id", step = 3)$age > 0), 160L)
  time <- sort(sample(600, 240))
  expect_identical(sum(read_series(x[3:5], time = time)$age > 0), sum(diff(time) == 1))
})

test_that("new data is read with the fit's missing codes", {
  x <- pair_among(300)
  fit <- quietly(cits(transform(x, a = replace(a, 9, 7)), 1, missing = 7))
  coded <- transform(x, a = replace(a, 300, 7))
  expect_equal(quietly(predict(fit, coded)), predict(fit, transform(x, a = replace(a, 300, NA))))
  expect_true(is.na(quietly(update(fit, x = coded))$data$values[300, 1]))
})

test_that("a short turbulent spell makes no edge, and leaves the true one its weight", {
  found <- vapply(1:20, function(seed) {
    set.seed(seed)
    shocks <- matrix(rnorm(1800) * (1 + 19 * 1:600 %in% 100:107), 600)
    a <- slow(shocks[, 1], 0.5)
    fit <- cits(cbind(a, b = slow(0.4 * c(0, a[-600]) + shocks[, 2], 0.5), c = slow(shocks[, 3], 0.5)))
    c(sum(fit$edges$from != fit$edges$to & fit$edges$lag > 0), coef(fit)["a", "b", 1])
  }, numeric(2))
  expect_lte(sum(found[1, ] != 1), 3)
  expect_equal(mean(found[2, ]), 0.4, tolerance = 0.1)
})

test_that("a fixed sum is no edge, nor is what an edge takes from the other members", {
  closures <- list(function(x) x - rowMeans(x), function(x) round(100 * prop.table(exp(0.2 * as.matrix(x)), 1), 2))
  for (close in closures) {
    keys <- unlist(lapply(1:6, function(seed) cross_keys(suppressMessages(cits(close(pair_among(3000, 8, seed)), 1)))))
    expect_identical(sum(keys == "a b 1"), 6L)
    expect_lte(length(keys), 8)
    expect_message(expect_no_warning(cits(close(pair_among(300, 8)), 1)), "add up to a constant")
  }
})

test_that("a saturated mediator is named, with the edge that bypasses it", {
  set.seed(3)
  a <- slow(rnorm(2000), 0.5)
  m <- c(0, a[-2000]) + rnorm(2000)
  x <- data.frame(a, m = pmin(m, 0), b = c(0, m[-2000]) + rnorm(2000))
  expect_message(fit <- cits(x, 2, "fisher_z"), "m sits at its ceiling", class = "cits_message_limit")
  expect_identical(unique(paste(fit$doubts$from, fit$doubts$to)), "a b")
  expect_output(print(fit), "In doubt: a -> b at a lag. A path through m beyond its ceiling could explain it.")
  expect_null(read_series(transform(x, m = rpois(2000, 0.5)))$limits)
})

test_that("a long table gives the graph of the wide one", {
  x <- pair_among(200)
  day <- as.Date("2020-01-01") + 1:200
  wide <- as.data.frame(cits(data.frame(day, x), 1))
  long <- data.frame(day, sensor = rep(names(x), each = 200), value = unlist(x))
  graph_of <- function(table, ...) as.data.frame(suppressMessages(cits(table, 1, names_from = "sensor", ...)))
  expect_equal(graph_of(long[sample(600), ]), wide)
  expect_equal(graph_of(cbind(X = 1:600, long, unit = rep(c("m", "s", "m"), each = 200))), wide)
  expect_equal(graph_of(data.frame(ms = 1:200, long[-1])[600:1, ], time = "ms"), as.data.frame(cits(x, 1)))
  expect_equal(graph_of(transform(long, sensor = replace(sensor, 3, " a "))), wide)
  expect_equal(graph_of(long[c(1:600, 7), ], step = 1), wide)
  expect_identical(which(is.na(read_series(long[-205, ], names_from = "sensor")$values[, -1])), 205L)
  two <- read_series(rbind(cbind(id = 1, long), cbind(id = 2, long)), trial = "id", names_from = "sensor")
  expect_identical(two$trial, rep(1:2, each = 200))

  expect_error(cits(long), "names_from", class = "cits_error_shape")
  expect_error(cits(data.frame(t = 1:200, long[-1])[order(long$day), ]), "names_from", class = "cits_error_shape")
  expect_error(graph_of(long[c(1:600, 7), ]), "Rows 7 and 601", class = "cits_error_time")
  expect_error(graph_of(long[-1]), "needs times", class = "cits_error_time")
  expect_error(graph_of(transform(long, value = replace(value, 409, "n/a"))), "row 409", class = "cits_error_text")
  expect_error(graph_of(cbind(long, w = 1:600), covariates = "w"), "differs", class = "cits_error_column")
})

test_that("integer64 labels above 2^53 stay apart", {
  skip_if_not_installed("bit64")
  x <- pair_among(120)
  x$id <- bit64::as.integer64("9007199254740992") + rep(0:3, each = 30)
  expect_identical(read_series(x, trial = "id")$trial, rep(1:4, each = 30))
  expect_error(read_series(x), "seems to label recordings")
})

test_that("a rounded clock loses no window, and gaps stay gaps", {
  x <- pair_among(600)
  starts <- function(time) which(read_series(x, time = time)$age == 0)
  for (rate in c(400, 450, 512, 750, 900)) {
    seconds <- round(0:599 / rate, 3)
    for (time in list(seconds, round(1000 * seconds), .POSIXct(1.7e9 + seconds, "UTC"))) {
      expect_identical(starts(time), 1L)
    }
  }
  expect_identical(starts(round(c(0:299, 400:699) / 750, 3)), c(1L, 301L))
  time <- cumsum(sample(1:2, 600, TRUE, c(2, 1)))
  expect_identical(starts(time), which(c(TRUE, diff(time) > 1)))
})
