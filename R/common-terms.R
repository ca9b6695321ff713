# Estimates every subject of a set on the same terms. A cell is a [from, lag, to] candidate over all the set's
# variables, and results are matrices with a row per cell and a column per subject.

# A needless control costs one degree of freedom and a missing one biases the rest, so lagged sources enter easily.
control_level <- 0.01
# The false discovery rate at which a source is a clear parent, and the level at which votes give a link its direction.
parent_level <- 0.05
# The share of subjects that must hold a lagged edge for all to get it. A same-step link, a longer memory or a driver
# changes what the other weights mean, and needs more.
edge_share <- 0.05
structure_share <- 0.25
# Each half of a typical subject keeps three windows for each source.
windows_per_source <- 6
# With fewer degrees of freedom a slope has no finite fourth moment.
least_df <- 5

read_subjects <- function(fits) {
  if (is.list(fits) && is.null(oldClass(fits))) fits <- graph_set(fits)
  check_set(fits, "fits")
  if (windows_overlap(fits)) {
    abort(
      "groups", "The windows of {.arg fits} overlap, so they are not separate evidence.",
      i = "Give {.fn cits_rolling} a {.arg step} of at least its {.arg width}."
    )
  }
  like_set(lapply(fits, check_model, "fits"), fits, seq_along(fits))
}

windows_overlap <- function(fits) {
  rows <- do.call(rbind, lapply(bare_list(fits), function(graph) unclass(graph)$data[["rows"]] %||% graph$trial_rows))
  if (NROW(rows) < 2) {
    return(FALSE)
  }
  rows <- rows[order(rows[, 1]), ]
  any(rows[-1, 1] <= rows[-nrow(rows), 2])
}

cell_layout <- function(variables, lags) {
  size <- c(length(variables), length(lags), length(variables))
  place <- arrayInd(seq_len(prod(size)), size)
  layout <- list(variables = variables, lags = lags, from = place[, 1], lag = lags[place[, 2]], to = place[, 3])
  layout$is_pair <- layout$lag == 0 & layout$from != layout$to
  layout$twin <- ifelse(layout$is_pair, cell_at(layout, layout$to, layout$from, 0), seq_along(layout$lag))
  layout
}

cell_at <- function(layout, from, to, lag) {
  from + length(layout$variables) * (match(lag, layout$lags) - 1L + length(layout$lags) * (to - 1L))
}

# The cells of a subject's own [from, lag, to] array.
block_cells <- function(layout, from, lags, to) {
  count <- length(layout$variables)
  sources <- outer(match(from, layout$variables), count * (match(lags, layout$lags) - 1L), "+")
  c(outer(c(sources), count * length(layout$lags) * (match(to, layout$variables) - 1L), "+"))
}

candidate_block <- function(layout, fit) {
  block_cells(layout, fit$variables, fit$candidates$lags, fit$variables[fit$candidates$targets])
}

# Each cell's least p-value for a mean score of zero, within a group or over all (Stouffer's method). It reads every
# subject's score, whether or not that made an edge.
screen_cells <- function(fits, layout, group) {
  sums <- counts <- matrix(0, length(layout$lag), nlevels(group))
  for (i in seq_along(fits)) {
    candidates <- fits[[i]]$candidates
    cells <- candidate_block(layout, fits[[i]])
    score <- c(signed_scores(candidates))
    known <- which(is.finite(score + cells))
    at <- cells[known] + nrow(sums) * (as.integer(group[i]) - 1)
    sums[at] <- sums[at] + score[known]
    counts[at] <- counts[at] + 1
  }
  pool <- function(values) {
    values <- values + layout$is_pair * values[layout$twin, , drop = FALSE]
    cbind(values, if (ncol(values) > 1) rowSums(values))
  }
  size <- abs(pool(sums)) / sqrt(pmax(pool(counts), 1))
  pmin(1, ncol(size) * 2 * stats::pnorm(-size[cbind(seq_len(nrow(size)), max.col(size, "first"))]))
}

# A source's shock is its value less its parents' part. The common equations read values, so they need those parents.
edges_on_values <- function(fit) {
  edges <- fit$edges[c("from", "to", "lag", "directed")]
  if (is.null(fit$by_shock)) {
    return(edges)
  }
  shocks <- stats::setNames(fit$by_shock, c("to", "target", "delay"))
  paths <- merge(edges[edges$directed, ], shocks)
  paths[c("to", "lag")] <- list(paths$target, paths$lag + paths$delay)
  unique(rbind(edges, paths[names(edges)]))
}

# How often each cell is among the subjects' stacked `edges`.
count_edges <- function(edges, layout, is_counted = TRUE) {
  cells <- cell_at(layout, match(edges$from, layout$variables), match(edges$to, layout$variables), edges$lag)
  tabulate(cells[is_counted], length(layout$lag))
}

driver_counts <- function(fits) vapply(fits, function(fit) length(driver_names(fit)), 0)

# Which cells are `sources` of their targets' common models, and which of those are clear `parents`.
common_sources <- function(fits, layout, group) {
  # In a subject whose search missed a driver, edges stand in for it.
  drivers <- driver_counts(fits)
  is_counted <- drivers >= stats::ave(drivers, group, FUN = stats::median) - 0.5
  p <- screen_cells(fits[is_counted], layout, group[is_counted])
  edges <- stack_graphs(fits[is_counted], edges_on_values)
  found <- count_edges(edges, layout, is_listed_once(edges, layout$variables))
  is_cross <- layout$from != layout$to
  parents <- replace(is_cross, is_cross, stats::p.adjust(p[is_cross], "BH") <= parent_level)
  shares <- (found + layout$is_pair * found[layout$twin]) / sum(is_counted)
  is_frequent <- shares >= ifelse(layout$is_pair, structure_share, edge_share)
  is_memory <- !is_cross & layout$lag == min(layout$lags[layout$lags > 0])
  sources <- parents | is_frequent | is_memory | (layout$lag > 0 & p <= control_level)
  # A variable that too few of some group have is left out for all.
  holders <- rowsum(t(has_variables(lapply(fits, `[[`, "model"), layout$variables)) + 0, group)
  is_common <- colSums(holders < pmin(tabulate(group), least_subjects)) == 0
  cells <- which(sources & (is_common[layout$from] | !is_cross))
  cells <- cells[order(layout$to[cells], !is_memory[cells], p[cells])]
  room <- max(1, stats::median(vapply(fits, nobs, 0)) / windows_per_source)
  cells <- cells[sequence(tabulate(layout$to[cells], length(layout$variables))) <= room]
  list(sources = cells, parents = cells[parents[cells]])
}

# An order within a step that follows the `arrows` where it can, and otherwise `rank`. Gives each variable's place.
follow_arrows <- function(arrows, rank) {
  place <- integer(length(rank))
  against <- colSums(arrows)
  for (turn in seq_along(rank)) {
    first <- which(against == min(against))
    first <- first[which.min(rank[first])]
    place[first] <- turn
    against <- replace(against - arrows[first, ], first, Inf)
  }
  place
}

# A link has a direction where a sign test of the subjects' arrows gives one, or most subjects do and none dissents.
# The second order, if there is one, turns the open links round.
common_orders <- function(layout, votes, subjects, sources) {
  rank <- order(order(layout$variables, method = "radix"))
  against <- votes[layout$twin]
  cells <- which(layout$is_pair & votes > against)
  is_clear <- 2 * stats::pbinom(against[cells], votes[cells] + against[cells], 0.5) <= parent_level |
    (against[cells] == 0 & votes[cells] > subjects / 2)
  arrows <- function(cells) {
    replace(matrix(0, length(rank), length(rank)), cbind(layout$from[cells], layout$to[cells]), votes[cells])
  }
  directed <- cells[is_clear]
  linked <- intersect(cells, sources)
  first <- follow_arrows(arrows(directed), follow_arrows(arrows(linked), rank))
  directed <- directed[first[layout$from[directed]] < first[layout$to[directed]]]
  open <- setdiff(sources[layout$is_pair[sources]], c(directed, layout$twin[directed]))
  list(places = c(list(first), if (length(open)) list(follow_arrows(arrows(directed), -first))), directed = directed)
}

# The own lags and running means that enough subjects hold beside the common `sources`, and the number of drivers.
common_nuisance <- function(fits, layout, sources) {
  held <- stack_graphs(fits, function(fit) {
    terms <- fit$model$terms
    terms$variable <- fit$model$variables[terms$target]
    terms$kind[terms$kind == "weak"] <- "measured"
    own <- match(terms$variable, layout$variables)
    is_deep <- terms$kind == "measured" & terms$index == terms$target &
      !cell_at(layout, own, own, terms$lag) %in% sources
    take_rows(terms[c("variable", "kind", "lag")], which(is_deep | terms$kind == "running mean"))
  })
  key <- paste(match(held$variable, layout$variables), held$kind, held$lag)
  list(
    memory = held[tabulate(match(key, key), length(key)) >= structure_share * length(fits), -1],
    drivers = sort(driver_counts(fits), decreasing = TRUE)[ceiling(structure_share * length(fits))]
  )
}

# Where each subject's lags faded, those beyond the deepest that is clear in them all would only add tests.
common_lags <- function(fits, group) {
  lags <- sort(unique(unlist(lapply(fits, function(fit) fit$candidates$lags))))
  if (!all(vapply(fits, function(fit) isTRUE(fit$settings$lags_fade), NA))) {
    return(lags)
  }
  layout <- cell_layout(set_variables(fits), lags)
  p <- replace(screen_cells(fits, layout, group), layout$from == layout$to & layout$lag > 2, 1)
  clear <- layout$lag[p * length(p) <= clear_evidence]
  short <- sum(setdiff(lags, 0) == seq_along(setdiff(lags, 0)))
  lags[lags <= max(1, clear[clear <= short]) | lags %in% clear]
}

# `passes` has, under each order, the cells' `estimate` and `variance`, the targets' `df`, and which cells it tests.
# `alone` is for fits that will be compared by their own standard errors.
estimate_subjects <- function(fits, group, alone = FALSE) {
  layout <- cell_layout(set_variables(fits), common_lags(fits, group))
  check_output_size(as.double(length(layout$lag)), length(fits), i = "Fit fewer {.arg variables} or lags.")
  common <- common_sources(fits, layout, group)
  edges <- stack_graphs(fits)
  votes <- count_edges(edges, layout, edges$directed)
  orders <- common_orders(layout, votes, length(fits), common$sources)
  plan <- c(common_nuisance(fits, layout, common$sources), layout[c("variables", "lags")], list(alone = alone))
  passes <- lapply(orders$places, function(place) {
    is_forward <- layout$lag > 0 | place[layout$from] < place[layout$to]
    sources <- sort(common$sources[is_forward[common$sources]])
    plan$sources <- list2DF(c(
      lapply(layout[c("from", "lag", "to")], `[`, sources), list(is_parent = sources %in% common$parents)
    ))
    results <- map_jobs(bare_list(fits), estimate_subject, plan, label = "Estimating", load = subject_inputs)
    bind <- function(name) do.call(cbind, lapply(results, `[[`, name))
    list(
      estimate = bind("estimate"), variance = bind("variance"), df = bind("df"), is_forward = is_forward,
      sources = sources, place = place, memory = plan$memory, memory_estimate = bind("memory")
    )
  })
  list(layout = layout, passes = passes, directed = orders$directed)
}

# All that a worker needs of a fit.
subject_inputs <- function(fit) {
  candidates <- fit$candidates
  forbidden <- candidate_ends(candidates, which(candidates$rules == rule_codes[["forbidden"]]))
  list(
    series = fit$data, courses = fit$model$drivers$courses, periods = fit$model$periods,
    nuisance = fit$settings$nuisance, targets = candidates$targets, forbidden = forbidden
  )
}

estimate_subject <- function(subject, plan) {
  series <- subject$series
  plan[c("nuisance", "periods")] <- subject[c("nuisance", "periods")]
  courses <- driver_guesses(subject, plan$drivers)
  refit_rows <- function(rows) {
    refit_series(subset_series(series, rows, keeps_clock = TRUE), plan, courses[rows, , drop = FALSE])
  }
  whole <- refit_series(series, plan, courses)
  if (!plan$alone && !whole$panel) {
    is_early <- seq_along(series$trial) <= length(series$trial) / 2
    halves <- lapply(list(which(is_early), which(!is_early)), refit_rows)
    whole[c("estimate", "memory")] <- lapply(c("estimate", "memory"), without_bias, whole, halves)
  }
  place <- match(series$variables, plan$variables)
  ruled <- cell_at(plan, place[subject$forbidden$from], place[subject$forbidden$to], subject$forbidden$lag)
  names <- series$variables
  unasked <- c(
    block_cells(plan, names, plan$lags, names[series$nominal | !seq_along(names) %in% subject$targets]),
    block_cells(plan, names[series$nominal], plan$lags, names)
  )
  whole$estimate[stats::na.omit(c(ruled, unasked))] <- NA
  whole[c("estimate", "variance", "df", "memory")]
}

# Least squares on a series' own past is off by a term in 1 / rows, which many short subjects would turn into edges.
# The half-panel jackknife removes it.
without_bias <- function(name, whole, halves) {
  mean <- (halves[[1]][[name]] + halves[[2]][[name]]) / 2
  corrected <- 2 * whole[[name]] - mean
  replace(corrected, is.na(corrected), whole[[name]][is.na(corrected)])
}

# The subject's own drivers, and then principal components, as starts for EM.
driver_guesses <- function(subject, count) {
  series <- subject$series
  count <- min(count, run_core("most_drivers", variables = length(series$active)), length(series$age) %/% 10)
  courses <- subject$courses %||% matrix(0, length(series$age), 0)
  if (count > ncol(courses)) {
    values <- scale(series$values)
    components <- svd(replace(values, is.na(values), 0), count, 0)$u
    courses <- cbind(courses, sqrt(nrow(values)) * components[, (ncol(courses) + 1):count])
  }
  courses[, seq_len(count), drop = FALSE]
}

# Every cell's estimate and variance in one series, each target's degrees of freedom, and the common memory's weights.
refit_series <- function(series, plan, courses) {
  unknown <- rep(NA_real_, length(plan$variables)^2 * length(plan$lags))
  result <- list(
    estimate = unknown, variance = unknown, df = rep(NA_real_, length(plan$variables)),
    memory = rep(NA_real_, nrow(plan$memory)), panel = FALSE
  )
  profile <- profile_columns(series$values, 1L)
  varies <- (profile[, "lowest"] < profile[, "highest"]) %in% TRUE
  # A variable that is mostly missing would take most of its targets' windows with it.
  recorded <- length(series$age) - profile[, "missing"]
  is_sparse <- (recorded < max(recorded) / 3)[varies]
  if (!any(varies) || window_count(series, max(plan$lags)) <= least_df) {
    return(result)
  }
  series <- keep_variables(series, varies)
  names <- series$variables[series$usable]
  place <- match(plan$variables, names)
  sources <- plan$sources
  is_lacking <- !is_sparse[place[sources$from]] %in% FALSE & sources$from != sources$to
  held <- which(!is_lacking & !is.na(place[sources$to]))
  edges <- list(from = place[sources$from[held]], to = place[sources$to[held]], lag = sources$lag[held])
  request <- c(
    clock_request(series, plan$nuisance, plan$periods),
    list(lags = plan$lags, edges = edges, courses = courses, calibrate = plan$alone)
  )
  found <- run_core("refit", arguments = request, threads = thread_count(NULL))
  df <- found$model$df[place]
  # Without a clear parent, a target's other weights would mean something else than in the other subjects.
  df[c(sources$to[is_lacking & sources$is_parent], which(df < least_df))] <- NA
  is_unknown <- rep(is.na(df[match(names, plan$variables)]), each = length(names) * length(plan$lags))
  found$estimate[is_unknown | !is.finite(found$estimate / found$std_error)] <- NA
  cells <- if (!identical(names, plan$variables)) block_cells(plan, names, plan$lags, names)
  on_cells <- function(values) if (is.null(cells)) values else replace(result$estimate, cells, values)
  list(
    estimate = on_cells(found$estimate), variance = on_cells(found$std_error^2), df = df,
    memory = memory_weights(found$model$terms, names, plan$memory), panel = found$panel
  )
}

memory_weights <- function(terms, names, memory) {
  own <- which(terms$index == terms$target)
  key <- paste(terms$target, sub("weak", "measured", term_kinds[terms$kind]), terms$lag)[own]
  place <- match(memory$variable, names)
  found <- match(paste(place, memory$kind, memory$lag, recycle0 = TRUE), key, length(key) + 1)
  replace(c(terms$estimate[own], 0)[found], is.na(place), NA)
}

# The same estimates with one layer for all the lagged ones, which has their sum. Fits that stand `alone` have only the
# lags' own errors to go by, so they take the most that the sum's can be.
sum_over_lags <- function(estimates, alone = FALSE) {
  layout <- estimates$layout
  lagged <- layout$lags[layout$lags > 0]
  kept <- which(layout$lag <= lagged[1])
  first <- which(layout$lag == lagged[1])
  summed <- function(values) {
    layers <- lapply(seq_along(lagged) - 1, function(k) values[first + k * length(layout$variables), , drop = FALSE])
    values[first, ] <- Reduce(`+`, lapply(layers, function(layer) replace(layer, is.na(layer), 0)))
    values[first, ][Reduce(`&`, lapply(layers, is.na))] <- NA
    values[kept, , drop = FALSE]
  }
  passes <- lapply(estimates$passes, function(pass) {
    variance <- replace(pass$variance, is.na(pass$estimate), NA)
    list(
      estimate = summed(pass$estimate), variance = if (alone) summed(sqrt(variance))^2 else summed(variance),
      df = pass$df, is_forward = pass$is_forward[kept]
    )
  })
  layout <- cell_layout(layout$variables, layout$lags[layout$lags <= lagged[1]])
  list(layout = layout, passes = passes, directed = match(estimates$directed, kept))
}
