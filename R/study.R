#' Compare methods on simulated data
#'
#' Simulates every model at every noise level, fits each method at each `alpha`, and scores the rolled
#' graphs. The defaults are the whole grid of the CITS paper. Methods and levels share each data set.
#'
#' Runs go to whatever [future::plan()] is set. After [set.seed()] the result is the same on any plan.
#'
#' Methods that take a test get HSIC for the two nonlinear models, and Fisher's z otherwise.
#'
#' @param models (character) Names of models in [simulate_series()].
#' @param methods (character or list) Any of `"cits"`, `"cits_exhaustive"`, `"granger_pairwise"`,
#'   `"granger_multivariate"`, `"pc"`, `"tpc"` and `"partial_cor"`. A list may also hold named
#'   functions `function(x, alpha)` that return a [cits_graph].
#' @param noise,alpha (numeric) The noise levels and the tests' levels.
#' @param reps (integer) Data sets per model and noise level.
#' @param n (integer) Rows per data set.
#' @param x,object (`cits_study`) A result.
#' @param score (string) The column to plot.
#' @param ... Unused.
#' @return A data frame of class `cits_study`, with a row per fit: `model`, `noise`, `rep`, `method`,
#'   `alpha`, and the columns of [score_graph()]. `plot()` draws its mean scores against the noise.
#' @examples
#' study <- simulation_study("linear_2", c("cits", "tpc"), noise = 1:2, alpha = 0.05, reps = 5)
#' aggregate(combined ~ method, study, mean)
#' plot(study)
#' @export
simulation_study <- function(models = c("linear_1", "linear_2", "nonlinear_1", "nonlinear_2", "ctrnn"),
                             methods = c(
                               "cits", "cits_exhaustive", "granger_pairwise", "granger_multivariate", "pc", "tpc"
                             ),
                             noise = c(0.1, seq(0.5, 3.5, by = 0.5)), alpha = c(0.01, 0.05, 0.1), reps = 25, n = 1000) {
  check_each(models, check_choice, names(model_table))
  check_each(noise, check_positive)
  check_each(alpha, check_level)
  methods <- study_methods(methods)
  n <- check_count(n)
  data_sets <- as.double(check_count(reps)) * length(noise) * length(models)
  if (data_sets > 1e6) abort("limit", "The limit is a million data sets.")
  grid <- expand.grid(rep = seq_len(reps), noise = noise, model = models, stringsAsFactors = FALSE)[3:1]
  rows <- map_jobs(
    .mapply(list, grid, NULL), study_one,
    methods = methods, alpha = as.double(alpha), n = n, label = "Simulating", random = TRUE
  )
  structure(stack_tables(rows), class = c("cits_study", "data.frame"))
}

known_methods <- list(
  cits = function(x, alpha, tau, test) cits(x, tau, test, alpha),
  cits_exhaustive = function(x, alpha, tau, test) cits(x, tau, test, alpha, "exhaustive"),
  granger_pairwise = function(x, alpha, tau, test) granger_graph(x, tau, "pairwise", alpha),
  granger_multivariate = function(x, alpha, tau, test) granger_graph(x, tau, "multivariate", alpha),
  pc = function(x, alpha, tau, test) pc_graph(x, test, alpha),
  tpc = function(x, alpha, tau, test) tpc_graph(x, tau, test, alpha),
  partial_cor = function(x, alpha, tau, test) partial_cor_graph(x, alpha)
)

study_methods <- function(methods) {
  if (!is.character(methods) && !is.list(methods) || length(methods) == 0) {
    abort_argument("methods", "names of methods, or a named list", methods)
  }
  methods <- as.list(methods)
  labels <- names(methods) %||% character(length(methods))
  for (i in seq_along(methods)) {
    if (!is.function(methods[[i]])) check_choice(methods[[i]], names(known_methods), "methods")
    if (nzchar(labels[i])) next
    if (is.function(methods[[i]])) abort("argument", "Each function in {.arg methods} needs a name.")
    labels[i] <- methods[[i]]
  }
  stats::setNames(methods, labels)
}

study_one <- function(case, methods, alpha, n) {
  x <- simulate_series(case$model, n, case$noise)
  truth <- true_graph(x)
  test <- if (startsWith(case$model, "nonlinear")) "hsic" else "fisher_z"
  fits <- lapply(methods, function(method) {
    fit <- function(level) {
      quietly(if (is.function(method)) method(x, level) else known_methods[[method]](x, level, truth$tau, test))
    }
    if (!identical(method, "cits_exhaustive")) {
      return(lapply(alpha, fit))
    }
    # An edge's p-value is its largest over all subsets, so one search serves every level.
    widest <- fit(max(alpha))
    lapply(alpha, function(level) replace(widest, "edges", list(widest$edges[widest$edges$p_value <= level, ])))
  })
  scores <- stack_tables(lapply(unlist(fits, recursive = FALSE), score_graph, truth))
  labels <- list(method = rep(names(methods), each = length(alpha)), alpha = rep(alpha, length(methods)))
  c(lapply(case, rep, nrow(scores)), labels, scores)
}

#' @rdname simulation_study
#' @export
plot.cits_study <- function(x, ...) invisible(print(autoplot.cits_study(x, ...)))

#' @rdname simulation_study
#' @exportS3Method ggplot2::autoplot
autoplot.cits_study <- function(object, score = "combined", ...) { # nolint: object_name_linter.
  score <- check_choice(score, c("combined", "tpr", "ifpr", "precision", "f1", "hamming"))
  keys <- lapply(object[c("model", "method")], function(labels) factor(labels, unique(labels)))
  keys$alpha <- factor(object$alpha, labels = paste("alpha =", sort(unique(object$alpha))))
  means <- stats::aggregate(list(mean = object[[score]]), c(keys, object["noise"]), mean)
  count <- nlevels(keys$method)
  ggplot2::ggplot(means, ggplot2::aes(.data$noise, .data$mean, colour = .data$method, shape = .data$method)) +
    (if (length(unique(means$noise)) > 1) ggplot2::geom_line()) +
    ggplot2::geom_point() +
    ggplot2::facet_grid(alpha ~ model) +
    ggplot2::scale_colour_manual(NULL, values = series_palette(count)) +
    ggplot2::scale_shape_manual(NULL, values = rep_len(c(16, 2, 0, 3, 4, 5, 6, 8), count)) +
    ggplot2::labs(y = score) +
    ggplot2::theme_bw() +
    ggplot2::theme(legend.position = "bottom", panel.grid.minor = ggplot2::element_blank())
}
