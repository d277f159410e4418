//! The `bt_executor` node: runs the tree of its parameters, or the one that a client asks for.

mod blackboard;
mod clients;
mod execute_tree;
mod loading;
mod parameters;
mod restart;
mod served;
mod services;

use std::{error::Error, process::ExitCode, sync::Arc};

use self::{
    blackboard::BlackboardParameters,
    clients::Client,
    execute_tree::TreeServer,
    loading::{Loaded, Order},
    parameters::{OnFinish, Parameters},
    served::Offers,
};
use super::{
    Refusal, arguments,
    driver::{Driver, FirstTick, LOG_PERIOD, Program, discard},
    hosts,
    library::Library,
    program::run_program,
    views::Views,
};
use crate::{
    engine::{Registry, Tree},
    extensions::Extensions,
    ros::{
        Reply, Ros, ServiceServer,
        log::{log_error, log_info, log_warn, throttled},
    },
    runtime::Ending,
    source::Diagnostics,
};

/// Runs the `bt_executor` node with your own nodes added, and gives its exit status.
///
/// `register` is called once, before any tree is loaded. If it fails, the status is 2.
///
/// ```no_run
/// use bt_executor::{In, Status, ports};
///
/// ports! { struct SayPorts { text: In<String> } }
///
/// fn main() -> std::process::ExitCode {
///     bt_executor::run(|nodes, _ros| {
///         nodes.action("Say", |ports: &SayPorts, cx| {
///             println!("{}", cx.get(ports.text)?);
///             Ok(Status::Success)
///         });
///         Ok(())
///     })
/// }
/// ```
pub fn run(
    register: impl FnOnce(&mut Registry, &Ros) -> Result<(), Box<dyn Error + Send + Sync>>,
) -> ExitCode {
    run_executor_with(&Extensions::new(), register)
}

pub(crate) fn run_executor_with(
    extensions: &Extensions,
    register: impl FnOnce(&mut Registry, &Ros) -> Result<(), Refusal>,
) -> ExitCode {
    run_program("bt_executor", &[], |runs| {
        Executor::new(runs, extensions, register)
    })
}

type Runs = Driver<Executor>;

struct Executor {
    parameters: Parameters,
    blackboard: BlackboardParameters,
    /// Every node but the named leaves, which each library reads for itself.
    registry: Arc<Registry>,
    library: Arc<Library>,
    /// The run whose tree is being built, with the number of its order.
    requested: Option<(u64, Origin)>,
    orders_given: u64,
    /// While a reload runs, those who wait for the next.
    next_reload: Option<Vec<Reply>>,
    /// Who asked for the tree that the loop holds.
    current: Option<Origin>,
    /// Who asked for the run that is stopping.
    previous: Option<Origin>,
    tree_server: Option<TreeServer>,
    offers: Offers,
    _services: Vec<ServiceServer>,
    _views: Views,
}

/// Who asked for a run.
enum Origin {
    Autostart,
    /// `~/start`, with the reply while that is due.
    Service(Option<Reply>),
    Client(Client),
    /// A client from before a restart, whom no answer can reach.
    LostClient,
}

impl Executor {
    fn new(
        runs: &mut Runs,
        extensions: &Extensions,
        register: impl FnOnce(&mut Registry, &Ros) -> Result<(), Refusal>,
    ) -> Result<Self, Refusal> {
        let parameters = Parameters::declare(runs)?;
        parameters.apply(runs);
        let kept = restart::open(&parameters, runs)?;
        let names = &parameters.node_sets.value;
        let known: Vec<_> = extensions.set_names().collect();
        if !names.iter().all(|name| known.contains(&&**name)) {
            return Err(format!(
                "node_sets must be [{}] or empty, not {names:?}",
                known.join(", ")
            )
            .into());
        }
        let mut registry = extensions.registry(names, Some(runs.ros()))?;
        runs.add_observers_of(extensions);
        register(&mut registry, runs.ros())?;
        let registry = Arc::new(registry);
        let order = Order {
            sources: parameters.sources(),
            host_settings: parameters.host_settings(),
            tree_id: parameters.configured_tree(),
            known: None,
            replaced: None,
        };
        let Loaded {
            library, mut tree, ..
        } = order.fill(&registry, runs.ros())?;
        let mut executor = Self {
            blackboard: BlackboardParameters::default(),
            requested: None,
            orders_given: 0,
            next_reload: None,
            current: None,
            previous: None,
            _views: Views::attach(runs)?,
            tree_server: TreeServer::offer(runs, &parameters.action_name.value)?,
            offers: Offers::default(),
            _services: services::offer(runs)?,
            parameters,
            registry,
            library,
        };
        executor.offers.add(runs, &executor.library.served)?;
        executor.present(runs, tree.as_ref());
        tree.iter_mut().for_each(|tree| runs.review(tree));
        if let Some(kept) = kept {
            return executor.take_up(runs, kept, tree).map(|()| executor);
        }
        let served = &executor.library.served;
        let is_served = |tree: &Tree| {
            served
                .iter()
                .any(|it| it.tree_id == tree.outline().tree_id())
        };
        match tree {
            _ if tree.as_ref().map_or(!served.is_empty(), is_served) => {
                log_info!(
                    runs.logger(),
                    "ready; a tree runs when a client asks for it"
                )
            }
            Some(tree) if executor.parameters.autostart.value => {
                let tree = executor.prepare(runs, tree, &mut Origin::Autostart)?;
                executor.begin(runs, tree, Origin::Autostart, FirstTick::AtOnce)
            }
            Some(_) => log_info!(runs.logger(), "ready; ~/start runs the tree"),
            None => log_info!(
                runs.logger(),
                "ready; tree_file is not set, so no tree runs yet"
            ),
        }
        Ok(executor)
    }

    /// Makes the files that were just read known to the log, the parameters and the views.
    fn present(&mut self, runs: &mut Runs, tree: Option<&Tree>) {
        self.update_offers(runs);
        for (id, problems) in &self.library.broken {
            log_warn!(runs.logger(), "the tree {id:?} cannot be run:\n{problems}");
        }
        let Some(tree) = tree else {
            return;
        };
        for warning in tree.warnings().iter() {
            log_warn!(runs.logger(), "{warning}");
        }
        self.blackboard.declare_keys_of(tree, runs);
        runs.show(tree.outline());
    }

    /// A server is only withdrawn while no client can be waiting on it.
    fn update_offers(&mut self, runs: &Runs) {
        let updated = match self.previous.is_none() && self.obstacle(runs).is_none() {
            true => self.offers.update(runs, &self.library.served),
            false => self.offers.add(runs, &self.library.served),
        };
        if let Err(error) = updated {
            log_error!(runs.logger(), "cannot serve a tree: {error}");
        }
    }

    /// Why no run can be requested now.
    fn obstacle(&self, runs: &Runs) -> Option<&'static str> {
        if runs.is_exiting() {
            Some("the node is shutting down")
        } else if self.current.is_some() || self.requested.is_some() {
            Some("a tree is already running; halt it first")
        } else {
            None
        }
    }

    /// Builds a fresh tree in the background, and then runs it.
    fn request(&mut self, runs: &Runs, tree_id: String, origin: Origin, first_tick: FirstTick) {
        self.orders_given += 1;
        let number = self.orders_given;
        self.requested = Some((number, origin));
        let order = Order {
            sources: self.parameters.sources(),
            host_settings: self.parameters.host_settings(),
            tree_id: Some(tree_id),
            known: Some(self.library.clone()),
            replaced: None,
        };
        runs.build(self.loading(runs, order), move |executor, runs, loaded| {
            let built = loaded.map(|loaded| executor.take_loaded(runs, loaded));
            let Some((_, mut origin)) = executor.requested.take_if(|(wanted, _)| *wanted == number)
            else {
                return discard(built);
            };
            let prepare = |tree| executor.prepare(runs, tree, &mut origin);
            match built.and_then(|tree| tree.map(prepare).transpose()) {
                Ok(Some(tree)) => executor.begin(runs, tree, origin, first_tick),
                Ok(None) => origin.refuse(runs, "there is no tree to run"),
                Err(problems) => origin.refuse(runs, &problems.to_string()),
            }
        });
    }

    /// Fills the blackboard, and then has the hosted nodes created, which may read it.
    fn prepare(
        &mut self,
        runs: &Runs,
        mut tree: Tree,
        origin: &mut Origin,
    ) -> Result<Tree, Diagnostics> {
        if !self.library.sources.code.plugins.is_empty() {
            // A C++ node can read a key that the tree does not mention.
            let given = arguments::overrides().values.keys();
            (given.filter_map(|name| name.strip_prefix("blackboard.")))
                .for_each(|key| tree.mention(key));
        }
        self.blackboard.declare_keys_of(&tree, runs);
        self.blackboard.fill(&mut tree);
        if let Origin::Client(client) = origin {
            self.blackboard.restore_globals(&mut tree);
            client.give_request(&mut tree);
        }
        hosts::prepare(&mut tree)?;
        Ok(tree)
    }

    fn begin(&mut self, runs: &mut Runs, tree: Tree, mut origin: Origin, when: FirstTick) {
        let started = format!("started {:?}", tree.outline().tree_id());
        if let Origin::Service(reply) = &mut origin {
            services::answer(runs, reply.take(), Ok(started.clone()));
        }
        if when == FirstTick::AtOnce {
            log_info!(runs.logger(), "{started}");
        }
        runs.announce(|| self.about(&tree, &origin));
        self.current = Some(origin);
        runs.start(tree, when);
    }

    /// Halts the tree, or calls off a run that has not begun. It tells whether there was either.
    fn halt(&mut self, runs: &mut Runs) -> bool {
        let was_busy = self.current.is_some() || self.requested.is_some();
        let waiting = self.current.take_if(|_| self.previous.is_some());
        let requested = self.requested.take().map(|(_, origin)| origin);
        for origin in [waiting, requested].into_iter().flatten() {
            origin.refuse(runs, "halted before the tree began");
        }
        runs.stop_saving(false);
        runs.halt();
        was_busy
    }

    /// Whether `on_finish` starts the tree again after such a run.
    fn repeats(&self, origin: &Origin, ending: &Ending) -> bool {
        self.parameters.on_finish.get() == OnFinish::Repeat
            && !matches!(origin, Origin::Client(_) | Origin::LostClient)
            && !matches!(ending, Ending::Halted | Ending::Faulted(_))
    }
}

impl Program for Executor {
    fn ended(&mut self, runs: &mut Runs, ending: &Ending, tree: &Tree) {
        self.previous = self.current.take();
        // A fault that ends the process is a crash like any other.
        let exits = self.parameters.on_finish.get() == OnFinish::Exit
            && matches!(self.previous, Some(Origin::Autostart));
        runs.stop_saving(match ending {
            Ending::Halted => runs.is_exiting(),
            Ending::Faulted(_) => runs.is_exiting() || exits,
            _ => false,
        });
        if let Some(Origin::Client(client)) = &mut self.previous {
            client.read_keys(tree);
        }
        if let Some(Origin::Client(_) | Origin::LostClient) = self.previous {
            self.blackboard.keep_globals_of(tree);
        }
        let Some(origin) = &self.previous else {
            return;
        };
        let repeats = self.repeats(origin, ending);
        let quiet_time = LOG_PERIOD * u32::from(repeats);
        let logger = runs.logger();
        let message = format!("{:?} ended with {ending}", tree.outline().tree_id());
        match ending {
            Ending::Succeeded | Ending::Halted => {
                throttled!(quiet_time, log_info!(logger, "{message}"))
            }
            _ => throttled!(quiet_time, log_error!(logger, "{message}")),
        }
        if repeats && let Some(origin) = self.previous.replace(Origin::Service(None)) {
            let tree_id = self.parameters.tree_id.get();
            self.request(runs, tree_id, origin, FirstTick::AfterOnePeriod);
        }
    }

    fn settled(&mut self, runs: &mut Runs, ending: Ending) {
        let exits = self.parameters.on_finish.get() == OnFinish::Exit
            && !matches!(ending, Ending::Halted)
            && self.obstacle(runs).is_none();
        match self.previous.take() {
            Some(Origin::Client(client)) => client.finish(runs, &ending),
            Some(Origin::Autostart) if exits => runs.exit(ending.exit_status()),
            _ => {}
        }
        self.update_offers(runs);
    }

    fn interrupted(&mut self, runs: &mut Runs) {
        log_info!(runs.logger(), "interrupted by a signal");
        if !runs.interrupt_and_keep() {
            let was_running = self.halt(runs);
            runs.interrupt(was_running);
        }
    }

    fn owes_results(&self) -> bool {
        self.tree_server
            .as_ref()
            .is_some_and(TreeServer::has_unclaimed_results)
            || self.offers.have_unclaimed_results()
    }
}

impl Origin {
    /// Says that the run will not happen.
    fn refuse(self, runs: &Runs, reason: &str) {
        log_error!(runs.logger(), "the tree was not started: {reason}");
        match self {
            Self::Autostart | Self::LostClient => {}
            Self::Service(reply) => services::answer(runs, reply, Err(reason.into())),
            Self::Client(client) => client.refuse(runs, reason),
        }
    }
}
