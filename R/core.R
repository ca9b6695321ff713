# Every call to the C core goes through run_core(). `routine` is one of the names that src/api/calls.h lists.

run_core <- function(routine, ..., arguments = list(...), threads = 1L) {
  control <- list(threads = threads, progress = progress_reporter(environment()), refuse = abort_memory)
  .Call(C_run, routine, arguments, control)
}

# The constants that both sides need, which src/api/build.c lists.
core <- new.env(parent = emptyenv())

.onLoad <- function(libname, pkgname) list2env(run_core("constants"), core)

abort_memory <- function(bytes) {
  abort(
    "memory", "This job needs {ceiling(bytes / 2^20)} MB more working memory than is free.",
    i = "Use fewer variables, rows, lags or threads."
  )
}

# A function to call with the stage and the fraction done. Short work never loads cli. The bar ends with `frame`.
progress_reporter <- function(frame) {
  started <- NULL
  bar <- NULL
  function(stage, fraction) {
    now <- proc.time()[["elapsed"]]
    started <<- started %||% now
    if (now - started >= 0.5 && shows_progress()) {
      bar <<- bar %||% cli::cli_progress_bar("cits", total = 1000, .envir = frame)
      cli::cli_progress_update(id = bar, set = min(999, 1000 * fraction), status = stage)
    }
  }
}

shows_progress <- function() !isFALSE(getOption("cits.progress")) && !parallelly::isForkedChild()

machine <- new.env(parent = emptyenv())

# Asking parallelly takes longer than a small fit, so the answer is kept until its inputs change.
thread_limits <- function() {
  checking <- tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_"))
  openmp <- Sys.getenv(c("OMP_NUM_THREADS", "OMP_THREAD_LIMIT"), names = FALSE)
  key <- list(Sys.getpid(), checking, openmp, getOption("mc.cores"))
  if (!identical(machine$key, key)) {
    machine$most <- if (checking %in% c("", "false")) 256L else 2L
    # Schedulers limit every library by OpenMP's variables, which may list a count for each level of nesting.
    asked <- strtoi(trimws(sub(",.*", "", openmp)), 10)
    # A forked child has siblings.
    machine$default <- min(parallelly::availableCores(), asked[which(asked > 0)], if (parallelly::isForkedChild()) 1L)
    machine$key <- key
  }
  machine
}

thread_count <- function(threads) {
  limits <- thread_limits()
  as.integer(min(if (is.null(threads)) limits$default else check_count(threads), limits$most))
}
