wide_series <- function() {
  set.seed(1)
  x <- replicate(90, ar_series(1500, 0.5))
  x[-1, 2:90] <- x[-1, 2:90] + 0.2 * x[-1500, 1:89]
  replace(x, sample(length(x), 50), NA)
}

test_that("results do not depend on threads, and draw no random numbers", {
  x <- wide_series()
  seed <- .Random.seed
  fit <- cits(x, 2, threads = 2)
  expect_identical(cits(x, 2, threads = 1), fit)
  expect_true(all(as.matrix(fit)[cbind(1:89, 2:90)] == 1))
  expect_identical(
    cits(x[, 1:5], 1, search = "exhaustive", threads = 1),
    cits(x[, 1:5], 1, search = "exhaustive", threads = 2)
  )
  expect_identical(.Random.seed, seed)
})

test_that("a forked child can fit after its parent has used threads", {
  skip_on_os("windows")
  x <- wide_series()
  fit <- cits(x, 1, threads = 2)
  child <- parallel::mcparallel(cits(x, 1, threads = 2))
  expect_identical(parallel::mccollect(child, wait = FALSE, timeout = 60)[[1]], fit)
})

test_that("a long run can be stopped, and the next one is sound", {
  x <- wide_series()[, 1:10]
  before <- cits(x, 1)
  for (threads in 1:2) {
    stopped <- tryCatch(
      {
        setTimeLimit(elapsed = 0.3, transient = TRUE)
        quiet_cits(x, 1, search = "exhaustive", threads = threads)
      },
      error = identity
    )
    setTimeLimit()
    expect_s3_class(stopped, "simpleError")
  }
  expect_identical(cits(x, 1), before)
})

test_that("CRAN's checks get at most two threads", {
  withr::local_envvar("_R_CHECK_LIMIT_CORES_" = "TRUE")
  expect_identical(thread_count(8), 2L)
})
