# Which links of a tensor graph are indirect. Links hold positions among the usable variables.

# A row per link: the `reason` (NA for a direct link), `via`, and the `share` and `p_value` that were left.
prune_links <- function(links, set, history, settings, max_delay) {
  count <- length(links$lag)
  unset <- rep(NA_character_, count)
  verdict <- list(reason = unset, via = unset, share = rep(NA_real_, count), p_value = rep(NA_real_, count))
  names <- names(set$symbols)
  delay <- matrix(NA, length(names), length(names))
  delay[cbind(links$from, links$to)] <- links$lag
  task <- list(
    links = as.list(links), set = set, clock = clock_request(set$series), delay = delay, max_delay = max_delay,
    alpha = settings$alpha / length(names), strict_alpha = settings$alpha / length(names)^2,
    share = settings$indirect_share
  )
  progress <- progress_reporter(environment())
  for (own in split(seq_len(count), links$to)) {
    task$target <- links$to[own[1]]
    task$history <- history[task$target]
    own <- own[order(-links$bits[own], names[links$from[own]], method = "radix")]
    linear <- if (task$share > 0) linear_links(task, own, eliminate = TRUE)
    parents <- linear$kept
    for (link in setdiff(own, parents)) {
      found <- explain_by_parent(task, link, parents)
      if (is.null(found)) {
        linear <- linear %||% linear_links(task, parents)
        found <- explain_by_forecast(task, link, parents, linear$forecast)
      }
      for (name in names(found)) verdict[[name]][link] <- found[[name]]
      if (is.null(found)) {
        parents <- c(parents, link)
        linear <- NULL
      }
      progress("Pruning", task$target / length(names))
    }
  }
  verdict
}

# What each of the target's `parents` would make of a link.
link_reasons <- function(task, link, parents) {
  adds_up <- function(first, second, total) !is.na(first) & abs(first + second - total) <= 1
  from <- task$links$from
  lag <- task$links$lag
  reason <- rep("other parents", length(parents))
  reason[adds_up(task$delay[from[parents], from[link]], lag[link], lag[parents])] <- "fork"
  reason[adds_up(task$delay[from[link], from[parents]], lag[parents], lag[link])] <- "chain"
  reason
}

# The verdict if the `mediator` terms carry all of a link, or all but `share` of it; otherwise NULL.
explain_link <- function(task, link, mediator, reason, via, share = task$share) {
  set <- task$set
  input <- lagged(task$links$from[link], task$links$lag[link])
  variables <- c(rep(task$target, task$history + 1), mediator$variable, input$variable)
  if (prod(lengths(set$levels[variables])) > max_tensor_cells / 10) {
    return(NULL)
  }
  test <- product_rule(set, task$target, task$history, mediator, input)
  p_value <- min(1, task$max_delay * test$p_value)
  # What is left of a link that is mostly explained must stand alone among all pairs.
  if (p_value > (if (test$pooled_share < 0.5) task$strict_alpha else task$alpha) || test$pooled_share < share) {
    list(reason = reason, via = toString(names(set$symbols)[via]), share = test$pooled_share, p_value = p_value)
  }
}

explain_by_parent <- function(task, link, parents) {
  reason <- link_reasons(task, link, parents)
  # Chains and forks go first. They get a second turn with the neighbouring delays, for a parent with a memory.
  tried <- c(order(match(reason, c("chain", "fork"))), which(reason != "other parents"))
  for (turn in seq_along(tried)) {
    parent <- parents[tried[turn]]
    side_lags <- if (turn > length(parents)) 1 else 0
    mediator <- lagged(task$links$from[parent], max(task$links$lag[parent] - side_lags, 1), 1 + 2 * side_lags)
    found <- explain_link(task, link, mediator, reason[tried[turn]], task$links$from[parent])
    if (!is.null(found)) {
      return(found)
    }
  }
}

# A long past also explains much of a direct link from a slow source, so it must explain more.
own_past_factor <- 0.2

explain_by_forecast <- function(task, link, parents, forecast) {
  bins <- max(2, min(max_whole_symbols, length(forecast) %/% 100))
  task$set$symbols <- c(task$set$symbols, list(run_core("quantile_codes", values = forecast, symbols = bins)))
  task$set$levels <- c(task$set$levels, list(seq_len(bins)))
  mediator <- lagged(length(task$set$symbols), 0)
  if (length(parents) == 0) {
    return(explain_link(task, link, mediator, "own past", task$target, own_past_factor * task$share))
  }
  reason <- intersect(c("chain", "fork", "other parents"), link_reasons(task, link, parents))[1]
  explain_link(task, link, mediator, reason, task$links$from[parents])
}

# They bound the regression's size.
most_linear_links <- 24
most_own_lags <- 20

# The target's `forecast` from its longer past, the trend, the seasons and the links that are `kept`. With `eliminate`,
# those are the links that the regression needs, and that have there the share that makes a link direct.
linear_links <- function(task, links, eliminate = FALSE) {
  links <- utils::head(links, most_linear_links)
  request <- task$clock
  series <- request$series
  request$series$active <- series$active[c(task$target, task$links$from[links])]
  rows <- length(series$age)
  depth <- max(1, min(most_own_lags, rows %/% 50, max(task$set$age %||% rows) %/% 2))
  found <- run_core("forecast", arguments = c(request, list(
    depth = depth, delay = task$links$lag[links], max_delay = task$max_delay, alpha = task$strict_alpha,
    least_bits = if (eliminate) task$share * task$links$bits[links]
  )))
  list(forecast = found$forecast, kept = links[found$is_kept])
}
