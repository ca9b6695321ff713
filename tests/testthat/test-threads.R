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
  # As after a plain fork(), the child does not know that it is one.
  child <- parallel::mcparallel(run_search(fit$data, 1L, fit$settings, 1:90, NULL, 2L)$candidates$p_value)
  expect_identical(parallel::mccollect(child, wait = FALSE, timeout = 60)[[1]], fit$candidates$p_value)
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

test_that("a stop is not lost in a routine that runs no tasks", {
  set.seed(1)
  arguments <- list(values = matrix(rnorm(1e4 * 81), 1e4), trial = rep(1:100, each = 100), trials = 100L)
  control <- list(threads = 1L, progress = function(stage, fraction) stop("stopped"), refuse = abort_memory)
  expect_error(.Call(C_run, "random_slopes", arguments, control), "stopped")
})

test_that("CRAN's checks get at most two threads", {
  withr::local_envvar("_R_CHECK_LIMIT_CORES_" = "TRUE")
  expect_identical(thread_count(8), 2L)
})

test_that("OpenMP's variables lower the default number of threads", {
  withr::local_envvar(OMP_NUM_THREADS = "1,4")
  expect_identical(c(thread_count(NULL), thread_count(2)), 1:2)
  withr::local_envvar(OMP_NUM_THREADS = "many", OMP_THREAD_LIMIT = NA)
  expect_equal(thread_count(NULL), min(parallelly::availableCores(), thread_limits()$most))
})

test_that("a worker takes a scheduler's cores only if they are its own", {
  withr::local_envvar(SLURM_JOB_ID = "1", SLURM_CPUS_PER_TASK = "8")
  task <- list(job = "mc.cores", allocation = allocation_id())
  expect_identical(run_on_worker(task, getOption), 1L)
  withr::local_envvar(SLURM_JOB_ID = "2")
  # Newer versions of parallelly read the allocation once per session.
  expect_equal(run_on_worker(task, getOption), parallelly::availableCores(methods = "Slurm"), ignore_attr = TRUE)
  expect_false(run_on_worker(task, function(job) shows_progress()))
  expect_true(shows_progress())
})

test_that("a user's functions keep their globals and packages on workers", {
  skip_on_cran()
  session <- c("test", "cits_level", "cits_helper", "cits_test", "cits_method")
  skip_if(any(session %in% ls(globalenv())))
  withr::defer(rm(list = session, envir = globalenv()))
  withr::local_package("tools")
  withr::local_package("cits")
  evalq(envir = globalenv(), {
    test <- "pearson"
    cits_level <- 0.01
    cits_helper <- function(x, y) cor.test(x, y, method = file_path_sans_ext(test))
    cits_test <- function(x, y, z) cits_helper(x, y)
    cits_method <- function(x, alpha) granger_graph(x, alpha = cits_level)
  })
  x <- chain_series()
  everything <- function() {
    set.seed(1)
    list(
      cits_by(x, rep(1:2, each = 300), tau = 1, test = cits_test),
      simulation_study("linear_1", list(own = cits_method), 1, 0.05, 2)
    )
  }
  alone <- everything()
  withr::defer(future::plan("sequential"))
  future::plan(future::multisession, workers = 2)
  expect_identical(everything(), alone)
})
