# Wrong edges and CPU seconds beside tigramite's PCMCI and PCMCI+, on one thread each.
# Usage: [PYTHON=path] Rscript bench/tigramite.R [data sets per row] [variables, with commas]
source("bench/common.R")
arguments <- replace(c("10", "6,20"), seq_along(commandArgs(TRUE)), commandArgs(TRUE))
sets <- as.integer(arguments[1])
sizes <- as.integer(strsplit(arguments[2], ",")[[1]])
rows <- 1000
tau <- 2
kinds <- list(
  lagged = list(peers = c("PCMCI", "PCMCI+")),
  `same step` = list(peers = "PCMCI+", settings = list(concurrent = 1)),
  `hidden driver` = list(peers = c("PCMCI", "PCMCI+"), settings = list(hidden = 1)),
  both = list(peers = "PCMCI+", settings = list(concurrent = 1, hidden = 1))
)

Sys.setenv(OMP_NUM_THREADS = 1, OPENBLAS_NUM_THREADS = 1, MKL_NUM_THREADS = 1)
python <- function(arguments, ...) {
  system2(Sys.getenv("PYTHON", "python3"), shQuote(c("bench/tigramite.py", arguments)), ...)
}
probe <- tryCatch(python(NULL, stdout = TRUE, stderr = TRUE), warning = identity, error = identity)
has_tigramite <- !inherits(probe, "condition")
if (!has_tigramite) cat("tigramite is not installed: skipped. Run bench/tigramite.py to see what Python lacks.\n")

# Missed and false cross edges, by lag. A reversed arrow is one of each, and an open link for an arrow is one.
wrong_edges <- function(edges, x) {
  keys <- function(table) with(table[table$from != table$to, ], paste(from, to, lag))
  true <- keys(as.data.frame(true_graph(x)))
  length(setdiff(keys(edges), true)) + length(setdiff(true, keys(edges)))
}

# PCMCI+ directs same-step links, so cits is asked to where they are all there is: an order rules out drivers.
run_cits <- function(data, concurrent) {
  fit <- function(x) suppressMessages(cits(x, tau, threads = 1, concurrent = concurrent))
  wrong <- vapply(data, function(x) wrong_edges(as.data.frame(fit(x)), x), 0)
  # One fit is shorter than the clock's tick.
  repeats <- ceiling(20 / length(data))
  used <- system.time(lapply(rep(data, repeats), fit))
  c(wrong = mean(wrong), seconds = (used[["user.self"]] + used[["sys.self"]]) / repeats / length(data))
}

run_peer <- function(method, data) {
  files <- tempfile(rep("series", length(data)))
  Map(utils::write.csv, data, files, row.names = FALSE)
  used <- python(c(method, tau, files), stdout = TRUE)
  stopifnot(is.null(attr(used, "status")))
  wrong <- mapply(function(x, file) {
    edges <- utils::read.csv(paste0(file, ".edges"), colClasses = "integer")
    edges[c("from", "to")] <- lapply(edges[c("from", "to")], function(end) names(x)[end])
    wrong_edges(edges, x)
  }, data, files)
  c(wrong = mean(wrong), seconds = mean(as.double(used)))
}

cat(sprintf("Means of %d data sets of %d rows, with lags up to %d\n", sets, rows, tau))
cat(sprintf("%-14s %9s  %-7s %11s %9s\n", "data", "variables", "method", "wrong edges", "seconds"))
for (kind in names(kinds)) {
  for (variables in sizes) {
    data <- lapply(seq_len(sets), function(seed) {
      set.seed(seed)
      do.call(simulate_series, c(list("random_var", rows, variables = variables, tau = tau), kinds[[kind]]$settings))
    })
    for (method in c("cits", if (has_tigramite) kinds[[kind]]$peers)) {
      concurrent <- if (kind == "same step") "directed" else TRUE
      result <- if (method == "cits") run_cits(data, concurrent) else run_peer(method, data)
      cat(sprintf("%-14s %9d  %-7s %11.1f %9.3g\n", kind, variables, method, result[["wrong"]], result[["seconds"]]))
    }
  }
}
