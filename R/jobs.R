# Runs jobs on whatever future::plan() is set.

# `run` must be a function of this package: only its arguments are sent to the workers, with whatever the functions
# among `...` refer to. `load` makes a job's data here, just before it is needed. Batches give a progress bar on any
# backend. Jobs that draw random numbers get a seed each, so that neither the batches nor the workers can change a
# result.
map_jobs <- function(jobs, run, ..., label, load = identity, random = FALSE) {
  seeds <- if (random) sample.int(.Machine$integer.max, length(jobs))
  home <- globalenv()
  stream <- home$.Random.seed
  if (random) on.exit(home$.Random.seed <- stream)
  task <- function(i) list(job = load(jobs[[i]]), seed = seeds[i], allocation = allocation_id())
  needs <- if (has_workers()) session_needs(list(...))
  size <- if (has_workers()) worker_count() * max(2, min(16, ceiling(length(jobs) / 20 / worker_count()))) else 1
  results <- stats::setNames(vector("list", length(jobs)), names(jobs))
  progress <- progress_reporter(environment())
  for (batch in split(seq_along(jobs), (seq_along(jobs) - 1) %/% size)) {
    results[batch] <- if (has_workers()) {
      future.apply::future_lapply(
        lapply(batch, task), run_on_worker, run, ...,
        future.globals = needs$globals, future.packages = needs$packages, future.seed = NULL
      )
    } else {
      list(run_seeded(task(batch), run, ...))
    }
    progress(label, max(batch) / length(jobs))
  }
  results
}

allocation_id <- function() Sys.getenv(c("SLURM_JOB_ID", "PBS_JOBID", "JOB_ID", "LSB_JOBID"), names = FALSE)

# Workers inside the caller's allocation share it, so each takes one thread. One that a scheduler started as a job of
# its own takes what it was given. Only the caller shows progress.
run_on_worker <- function(task, run, ...) {
  is_own_job <- any(nzchar(allocation_id()) & allocation_id() != task$allocation)
  cores <- if (is_own_job) parallelly::availableCores(methods = c("Slurm", "PBS", "SGE", "LSF"), default = 1L) else 1L
  before <- options(mc.cores = cores, cits.progress = FALSE)
  on.exit(options(before))
  run_seeded(task, run, ...)
}

run_seeded <- function(task, run, ...) {
  if (!is.null(task$seed)) set.seed(task$seed, "Mersenne-Twister", "Inversion", "Rejection")
  run(task$job, ...)
}

# A plan can only have been set once future is loaded. Schedulers report no limit.
has_workers <- function() isNamespaceLoaded("future") && !inherits(future::plan("next"), "sequential")

worker_count <- function() if (has_workers()) min(future::nbrOfWorkers(), 100) else 1
