# Runs jobs on whatever future::plan() is set. Inside a worker, parallelly reports one core, so
# threads and workers never multiply.

# `run` must be a function of this package: nothing else is sent to the workers. Batches give a
# progress bar on any backend. Jobs that draw random numbers get a seed each, so that neither the
# batches nor the workers can change a result.
map_jobs <- function(jobs, run, ..., label, random = FALSE) {
  seeds <- if (random) sample.int(.Machine$integer.max, length(jobs))
  home <- globalenv()
  stream <- home$.Random.seed
  if (random) on.exit(home$.Random.seed <- stream)
  tasks <- lapply(seq_along(jobs), function(i) list(job = jobs[[i]], seed = seeds[i]))
  size <- max(ceiling(length(jobs) / 20), 4 * worker_count())
  results <- list()
  progress <- cli::cli_progress_bar(label, total = length(jobs))
  for (batch in split(tasks, (seq_along(tasks) - 1) %/% size)) {
    results <- c(results, if (!has_workers()) {
      lapply(batch, run_seeded, run, ...)
    } else {
      future.apply::future_lapply(batch, run_seeded, run, ..., future.globals = FALSE, future.seed = NULL)
    })
    cli::cli_progress_update(length(batch), id = progress)
  }
  results
}

run_seeded <- function(task, run, ...) {
  if (!is.null(task$seed)) set.seed(task$seed, "Mersenne-Twister", "Inversion", "Rejection")
  run(task$job, ...)
}

# A plan can only have been set once future is loaded. Schedulers report no limit.
has_workers <- function() isNamespaceLoaded("future") && !inherits(future::plan("next"), "sequential")

worker_count <- function() if (has_workers()) min(future::nbrOfWorkers(), 100) else 1
