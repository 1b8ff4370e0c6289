package Corners "Cars that no design was written for"
  model KneeDamper "Steep up to a knee and shallow beyond it, and firmer in rebound. Its slope jumps at an event"
    extends Suspension.Interfaces.Compliant;
    parameter Real rebound = 7500, bump = 4200, knee = 0.09, blowOff = 0.16;
    Real speed = der(extension);
  equation
    tension = (if speed > 0 then rebound else bump)*(blowOff*speed + (1 - blowOff)*knee*tanh(speed/knee));
  end KneeDamper;

  model Van "A heavy air-sprung corner with a digressive damper"
    extends Suspension.FMUs.AirCar(bodyMass = 600, wheelMass = 55, motionRatio = 0.8, tireStiffness = 300000,
      tireDamping = 120, bumpDamping = 0, reboundDamping = 0, area = 0.012, mainVolume = 1.7e-3);
    KneeDamper shock;
  equation
    connect(shock.flange_a, wheel.flange_b);
    connect(shock.flange_b, body.flange_a);
  end Van;
end Corners;
