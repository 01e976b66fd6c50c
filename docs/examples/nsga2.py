"""DEAP's NSGA-II on strength against size: which few features are worth the most?"""

import random

from deap import algorithms, base, creator, tools

import gpfeatures

POPULATION, GENERATIONS = 24, 12

creator.create("Fitness", base.Fitness, weights=(1.0, -1.0))  # more equity, fewer nodes
creator.create("FeatureSet", list, fitness=creator.Fitness)


def main():
    random.seed(0)
    toolbox = gpfeatures.make_toolbox("tictactoe", child_games=2_000, duel_games=1_000, height=2)
    toolbox.register("select", tools.selNSGA2)
    population = [
        tools.initRepeat(creator.FeatureSet, toolbox.feature, n=size) for size in range(POPULATION)
    ]
    with gpfeatures.worker_map() as scoop_map:
        toolbox.register("map", scoop_map)
        population, _ = algorithms.eaMuPlusLambda(
            population, toolbox, POPULATION, POPULATION, 0.3, 0.7, GENERATIONS, verbose=False
        )

    # Those fitnesses chose the winners and so flatter them. Measure again, on fresh games.
    plain = toolbox.train([])
    front = tools.sortNondominated(population, POPULATION, first_front_only=True)[0]
    for nodes, trees in sorted({sum(map(len, trees)): trees for trees in front}.items()):
        model = toolbox.train(trees)
        fresh = gpfeatures.match("tictactoe", model, "random", seed=1).equity
        gain = fresh - gpfeatures.match("tictactoe", plain, "random", seed=1).equity
        print(f"{nodes:4} nodes: {gain:+.3f} more points a game against random", model.formulas[:2])


if __name__ == "__main__":
    main()
