

def test_it_may_hold_a_random_key():
    class Keyed(NamedTuple):
        tire: Any
        key: Any

        def forces(self, fz, kappa, alpha):
            return self.tire.forces(fz, kappa, alpha)

    model = vehicle.SingleTrack(Keyed(mfjax.example_tire(), jax.random.key(0)))
    observer = vehicle.Observer(model, 0.01)
    _, seen = observer.update(observer.init(), steer=0.0, yaw_rate=0.0, vx=9.0)
    assert seen.vx == pytest.approx(9.0)
