//! The beam search for the next rule.

use super::families::Families;
use super::regression::Regression;
use super::rows::Rule;
use crate::networks::selection::TIE;
use crate::{Context, Result, memory};

/// The number of rules of each length that get one more condition.
const WIDTH: usize = 8;

/// A longer rule is harder to read, and must gain this many times as much as a shorter one.
const LONGER: f64 = 1.05;

pub struct Search<'a> {
    pub regression: &'a Regression<'a>,
    /// The rules so far.
    pub taken: &'a [Rule],
    pub context: &'a Context,
}

struct Candidate {
    parent: usize,
    condition: usize,
    gain: f64,
}

impl Search<'_> {
    /// The rule and its gain, unless there are no conditions.
    pub fn best_rule(
        &self,
        families: &mut Families,
        max_conditions: usize,
    ) -> Result<Option<(Rule, f64)>> {
        let mut best: Option<(Rule, f64)> = None;
        let mut parents = vec![Rule::new()];
        for _ in 0..max_conditions {
            let leaders = self.leaders(&parents, self.candidates(&parents, families)?);
            let Some(first) = leaders.first() else { break };
            if best.as_ref().is_none_or(|(_, gain)| first.1 > LONGER * gain) {
                best = Some(first.clone());
            }
            parents = leaders.into_iter().map(|(rule, _)| rule).collect();
        }
        Ok(best)
    }

    fn candidates(&self, parents: &[Rule], families: &mut Families) -> Result<Vec<Candidate>> {
        let (columns, ridge) = (self.regression.rows.columns, self.regression.ridge);
        let families = families.of(parents, self.regression, self.context)?;
        let mut candidates = Vec::new();
        for (parent, (rule, family)) in parents.iter().zip(families).enumerate() {
            let is_new =
                |&new: &usize| rule.iter().all(|&condition| columns[condition] != columns[new]);
            let children = (0..columns.len()).filter(is_new).map(|condition| Candidate {
                parent,
                condition,
                gain: family.gain(condition, ridge),
            });
            memory::extend(&mut candidates, children);
        }
        Ok(candidates)
    }

    /// The best distinct rules that are not yet taken. Of those that tie but for rounding, the
    /// one with the earliest conditions leads.
    fn leaders(&self, parents: &[Rule], mut candidates: Vec<Candidate>) -> Vec<(Rule, f64)> {
        let rule_of = |candidate: &Candidate| {
            let mut rule = parents[candidate.parent].clone();
            rule.insert(
                rule.partition_point(|&condition| condition < candidate.condition),
                candidate.condition,
            );
            rule
        };
        let mut leaders: Vec<(Rule, f64)> = Vec::new();
        while leaders.len() < WIDTH {
            let most = candidates.iter().map(|candidate| candidate.gain).fold(0.0, f64::max);
            let bar = most - TIE * self.regression.first_error;
            let tied = candidates.iter().enumerate().filter(|(_, candidate)| candidate.gain >= bar);
            let Some((rule, at)) = tied.map(|(at, candidate)| (rule_of(candidate), at)).min()
            else {
                break;
            };
            let gain = candidates.swap_remove(at).gain;
            if !self.taken.contains(&rule) && leaders.iter().all(|(leader, _)| *leader != rule) {
                leaders.push((rule, gain));
            }
        }
        leaders
    }
}
